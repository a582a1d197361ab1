export { Client, type ClientOptions, type QueryOptions, type SendOptions } from "./client.js";
export { ThroughlineError } from "./error.js";
export { parse, stringify, type Data, type Json } from "./json.js";
export type { Answer, BuiltInCommands, BuiltInEvents, Command, Handler, OwnerState } from "./messages.js";
export type { Follower } from "./reader.js";
export type { Zone } from "./zone.js";
export type { Attitude, Entity, Intent, Spawn, Vector, ZoneEvents } from "./zone-messages.js";
