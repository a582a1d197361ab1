using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;

namespace Throughline
{
    /// <summary>Turns the entities of a zone into numbered messages of what has changed.</summary>
    internal sealed class SenseWriter
    {
        // A character takes at most three bytes, so a part stays below the limit of 1 MiB.
        private const int PartCharacters = 256 << 10;

        // Spawning a known id clears what was sensed of it, and sense may overtake the event. So the NPC is reported whole for this long.
        private static readonly TimeSpan SpawnLag = TimeSpan.FromSeconds(1);

        private readonly Dictionary<string, Entity> sent = new();
        private readonly Dictionary<string, TimeSpan> wholeUntil = new();
        private readonly Queue<string> unsentParts = new();
        private long sequence;

        public Dictionary<string, Entity> Entities { get; } = new();

        public Dictionary<(string From, string To), bool> Sight { get; } = new();

        /// <summary>Whether the next update is a full one.</summary>
        public bool Full { get; set; } = true;

        public bool HasPartsLeft => unsentParts.Count > 0;

        public void Spawned(string npc, TimeSpan now) => wholeUntil[npc] = now + SpawnLag;

        /// <summary>Starts again after a message that may not have arrived.</summary>
        public void Lost()
        {
            unsentParts.Clear();
            Full = true;
        }

        /// <summary>Returns the next message. It may hold only its number, since its answer is what brings the intents.</summary>
        public string Next(TimeSpan now)
        {
            if (!HasPartsLeft)
            {
                Write(now);
            }
            return FormattableString.Invariant($"{{\"seq\":{++sequence}{unsentParts.Dequeue()}}}");
        }

        /// <summary>Encodes the fields that have changed, or all of them if nothing is known. It returns null for no change.</summary>
        private static string? Report(in Entity e, in Entity was)
        {
            var whole = was.Id == null;
            var sameFields = !whole && Value.SameText(e.Fields, was.Fields);
            if (sameFields && (e.Kind, e.Position, e.Velocity, e.Health) == (was.Kind, was.Position, was.Velocity, was.Health))
            {
                return null;
            }
            var report = Data.CopyOf(sameFields ? null : e.Fields);
            report["id"] = e.Id;
            if (whole || e.Kind != was.Kind)
            {
                report["kind"] = e.Kind;
            }
            if (whole || e.Position != was.Position)
            {
                report["pos"] = e.Position;
            }
            if (whole || e.Velocity != was.Velocity)
            {
                report["vel"] = e.Velocity;
            }
            if (whole || e.Health != was.Health)
            {
                report["health"] = e.Health;
            }
            return report.ToString();
        }

        private void Write(TimeSpan now)
        {
            var part = new StringBuilder();
            string? openList = null;
            foreach (var (list, item) in Changes())
            {
                if (openList != null && part.Length + item.Length > PartCharacters)
                {
                    unsentParts.Enqueue(part.Append(Full ? "],\"full\":true,\"more\":true" : "]").ToString());
                    part.Clear();
                    openList = null;
                }
                part.Append(list == openList ? "," : $"{(openList == null ? "" : "]")},\"{list}\":[").Append(item);
                openList = list;
            }
            unsentParts.Enqueue(part.Append(openList == null ? "" : "]").Append(Full ? ",\"full\":true" : "").ToString());
            Full = false;
            foreach (var npc in wholeUntil.Where(entry => entry.Value < now).Select(entry => entry.Key).ToList())
            {
                wholeUntil.Remove(npc);
            }
        }

        /// <summary>Yields each item to send, with the name of its list, and counts it as sent.</summary>
        private IEnumerable<(string List, string Item)> Changes()
        {
            foreach (var (id, entity) in Entities)
            {
                if (Report(entity, Full || wholeUntil.ContainsKey(id) ? default : sent.GetValueOrDefault(id)) is { } report)
                {
                    sent[id] = entity;
                    yield return ("entities", report);
                }
            }
            foreach (var id in sent.Keys.Where(id => !Entities.ContainsKey(id)).ToList())
            {
                sent.Remove(id);
                yield return ("gone", JsonText.Quote(id));
            }
            foreach (var (line, clear) in Sight)
            {
                yield return ("sight", new Data { ["from"] = line.From, ["to"] = line.To, ["clear"] = clear }.ToString());
            }
            Sight.Clear();
        }
    }
}
