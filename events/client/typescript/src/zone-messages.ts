import type { Json } from "./json.js";

/** A position or a velocity, with Z up. */
export type Vector = readonly [x: number, y: number, z: number];

export type Attitude = "hostile" | "neutral" | "friendly" | "ignore" | "revered";

/** A player, an NPC or any other thing in a zone. A field that is left out has its default. */
export interface Entity {
  id: string;
  /** It is `player` for a player. */
  kind: string;
  pos: Vector;
  vel?: Vector;
  level?: number;
  /** It runs from 0, which is dead, to 1. */
  health?: number;
  power?: number;
  attitude?: Attitude;
  standing?: Record<string, Attitude>;
  faction?: string;
  group?: string;
  master?: string;
  stealthed?: boolean;
  mounted?: boolean;
  shade?: boolean;
  attackable?: boolean;
  facts?: Record<string, Json>;
}

/** The fields of each intent, by its `do`. The zone leaves out a field that is 0 or empty. */
interface Intents {
  attack: { target: string; once?: boolean; attack?: string; to?: Vector };
  move: { to: Vector; move: number; speed?: number; evade?: boolean };
  follow: { target: string; distance?: number; speed?: number };
  stop: unknown;
  look: { target?: string; to?: Vector };
  aim: { target?: string; to?: Vector };
  activity: { activity?: string };
  teleport: { to: Vector };
  animate: { slot?: string; animation?: string };
  particles: { system: string; range?: number; offset?: Vector };
  say: { key?: string; text?: string; texts?: Record<string, string>; target?: string; args?: Json };
  display_name: { name?: string };
  interactable: { target: string; on?: boolean; hint?: string; prompt?: boolean };
  custom: { type: string; params?: Json; target?: string; part?: "head" | "body" };
  cast: { target: string; spell: string };
  check_sight: { target: string };
}

/** Something that an NPC wants its body to do. Your own brains may send other kinds, and other fields. */
export type Intent = {
  [Do in keyof Intents]: { npc: string; do: Do; [field: string]: unknown } & Intents[Do];
}[keyof Intents];

/** A body that the game has made. */
export interface Spawn {
  npc: string;
  brain: string;
  pos: Vector;
  level?: number;
  group?: string;
  faction?: string;
  master?: string;
  target?: string;
  path?: readonly Vector[];
  template?: string;
}

/** The data of the events that a zone understands, by name. */
export interface ZoneEvents {
  "npc.spawn": Spawn;
  "npc.despawn": { npc: string };
  arrived: { npc: string; move?: number | undefined };
  "move.failed": { npc: string; move?: number | undefined };
  attacked: { target: string; attacker: string; damage: number; critical?: number };
  healed: { target: string; healer: string; amount: number };
  threat: { npc: string; source: string; amount: number };
  "threat.taunt": { npc: string; source: string; seconds: number };
  "threat.wipe": { npc?: string; source?: string };
  "npc.evade": { npc: string };
  speech: { speaker: string; text: string };
  died: { entity: string; killer?: string };
  "attack.finished": { npc: string; target?: string; attack?: string };
  "cast.interrupted": { npc: string };
  "pet.order": { npc: string; stance?: string; walk?: string; target?: string };
  "npc.passive": { npc: string; on: boolean };
  "brain.push": { npc: string; brain: string; seconds: number; caster?: string };
  "npc.event": { npc: string; name: string; data?: object };
  "npc.schedule": { npc: string; schedule: string; places?: Record<string, Vector> };
  "squad.form": { squad: string; kind: string; members: readonly string[] };
  "squad.disband": { squad: string };
  "zone.clock": { hour: number; rate?: number; day?: number };
  "zone.facts": { facts: object };
}
