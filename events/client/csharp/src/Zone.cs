using System;
using System.Collections.Generic;

namespace Throughline
{
    /// <summary>
    /// Connects the game loop to one zone of NPCs. The game sets its entities, and <see cref="Client.Update"/> sends what has
    /// changed and hands over the intents. The zone's commands come to the client's handlers.
    /// </summary>
    public sealed class Zone : IDisposable
    {
        private readonly Connection connection;
        private readonly Requester requester;
        private readonly SenseWriter sense = new();

        // The zone's events are never saved or held: the next start resets the zone, and NPCs cannot wait for a save.
        private readonly Outbox outbox;

        // The NPCs whose heads have a standing intent.
        private readonly HashSet<string> heads = new();
        private string? cursor;
        private TimeSpan nextSense;
        private bool isReset;
        private bool isDisposed;

        internal Zone(Connection connection, string id, TimeSpan dedupeWindow)
        {
            this.connection = connection;
            Id = id;
            Owner = Check.Owner("zone." + id);
            requester = new Requester(connection);
            outbox = new Outbox(connection, dedupeWindow);
            outbox.Stored += OnStored;
            Send("reset");
        }

        /// <summary>Is given each intent, in order. A standing intent may come again.</summary>
        public event Action<Intent>? IntentReceived;

        /// <summary>Its bare id, such as <c>forest</c>.</summary>
        public string Id { get; }

        /// <summary>Its name as an owner, such as <c>zone.forest</c>.</summary>
        public string Owner { get; }

        /// <summary>The time between round trips, each of which sends sense and brings intents. The default is 100 ms.</summary>
        public TimeSpan Interval { get; set; } = TimeSpan.FromMilliseconds(100);

        internal int Pending => outbox.Count;

        internal bool HasEnded => isDisposed && Pending == 0;

        /// <summary>Sends an event to the zone, such as <c>attacked</c>.</summary>
        /// <exception cref="ArgumentException">The event is malformed.</exception>
        /// <exception cref="OutboxFullException">Too many events are waiting.</exception>
        public void Send(string name, Value? data = null)
        {
            if (isDisposed || connection.IsDisposed)
            {
                throw new ObjectDisposedException(Owner);
            }
            outbox.RequireRoom();
            outbox.Add(Owner, name, data, null);
        }

        /// <summary>Gives a body a brain. <paramref name="fields"/> are the others of <c>npc.spawn</c>, such as <c>level</c> and <c>path</c>.</summary>
        public void Spawn(string npc, string brain, Vec3 position, Value? fields = null)
        {
            Check.Data(fields);
            var data = Data.CopyOf(fields);
            (data["npc"], data["brain"], data["pos"]) = (Check.EntityId(npc), brain, position);
            Send("npc.spawn", data);
        }

        /// <summary>Removes an NPC and its entity.</summary>
        public void Despawn(string npc)
        {
            Send("npc.despawn", new Data { ["npc"] = npc });
            Remove(npc);
        }

        /// <summary>Says that a body has ended a <c>move</c> at its goal.</summary>
        public void Arrived(Intent move) => EndMove("arrived", move);

        /// <summary>Says that a body has found no way to the goal of a <c>move</c>, or to the target of an <c>attack</c>.</summary>
        public void MoveFailed(Intent move) => EndMove("move.failed", move);

        /// <summary>Answers the intent <c>check_sight</c>.</summary>
        public void Sight(string npc, string target, bool isClear) => sense.Sight[(Check.EntityId(npc), Check.EntityId(target))] = isClear;

        /// <summary>Adds an entity, or replaces what is known of it. It stays until it is removed, and costs no traffic while it is unchanged.</summary>
        /// <exception cref="ArgumentException">A field is out of range, for which the zone would refuse all the others too.</exception>
        public void Set(in Entity entity)
        {
            var id = Check.EntityId(entity.Id);
            if (!entity.Position.IsInRange || !entity.Velocity.IsInRange || entity.Health is not (>= 0 and <= 1) || entity.Fields is { IsObject: false, IsNull: false })
            {
                throw new ArgumentException(
                    $"Bad entity {id} at {entity.Position}, with velocity {entity.Velocity} and health {entity.Health}: "
                    + "want coordinates up to 1e9, health from 0 to 1, and fields that are an object.");
            }
            sense.Entities[id] = entity;
        }

        /// <summary>Says that an entity has left the zone.</summary>
        public void Remove(string id)
        {
            sense.Entities.Remove(id);
            heads.Remove(id);
        }

        /// <summary>Ends sense and intents. The client goes on to store the events that were sent.</summary>
        public void Dispose()
        {
            isDisposed = true;
            requester.Dispose();
        }

        internal void Update(bool maySend)
        {
            if (requester.Take() is { } response)
            {
                Settle(response);
            }
            outbox.Update(maySend ? long.MaxValue : 0);
            // Before the reset, the answer would hold the intents of NPCs that the game had before it restarted.
            if (isReset && !isDisposed && requester.CanStart && (sense.HasPartsLeft || connection.Now >= nextSense))
            {
                if (!sense.HasPartsLeft)
                {
                    // It counts from when this one was due, so that a game whose tick equals the interval does not skip every other one.
                    nextSense = TimeSpan.FromTicks(Math.Max((nextSense + Interval).Ticks, connection.Now.Ticks));
                }
                var after = cursor == null ? "" : "?after=" + Uri.EscapeDataString(cursor);
                requester.Start($"zones/{Uri.EscapeDataString(Id)}/sense{after}", sense.Next(connection.Now), timeoutSeconds: 10);
            }
        }

        private void EndMove(string name, Intent move) =>
            Send(name, new Data { ["npc"] = move.Npc, ["move"] = move.Fields["move"].AsInt64() });

        private void OnStored(string json)
        {
            var stored = Value.Parse(json);
            isReset = true; // The reset is the first event.
            if (stored["name"].AsString() == "npc.spawn" && stored["data"]["npc"] is { IsString: true } npc)
            {
                sense.Spawned(npc.AsString(), connection.Now);
            }
        }

        private void Settle(Response response)
        {
            var answer = response.Body;
            if (response.Status != 200 || !answer["cursor"].IsString)
            {
                sense.Lost();
                requester.Failed(response, "send sense to " + Owner, Owner);
                return;
            }
            requester.Succeeded();
            cursor = answer["cursor"].AsString();
            sense.Full |= answer["resync"].AsBoolean();
            if (answer["rejected"].AsString() is { Length: > 0 } reason)
            {
                connection.Problems.Enqueue(new Problem(ProblemKind.SenseRefused, $"send sense to {Owner}: {reason}", Owner));
            }
            if (answer["gap"].AsBoolean())
            {
                // The zone repeats every standing intent after a gap, but none that frees a head.
                foreach (var npc in new List<string>(heads))
                {
                    Deliver(new Intent(new Data { ["npc"] = npc, ["do"] = "look" }));
                }
            }
            foreach (var intent in answer["intents"].Items)
            {
                Deliver(new Intent(intent));
            }
        }

        private void Deliver(Intent intent)
        {
            if (intent.FreesHead)
            {
                heads.Remove(intent.Npc);
            }
            else if (intent.IsForHead)
            {
                heads.Add(intent.Npc);
            }
            if (!isDisposed && !connection.IsDisposed)
            {
                connection.Call(IntentReceived, intent, "an intent", Owner);
            }
        }
    }
}
