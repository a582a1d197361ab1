using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Text;

namespace Throughline
{
    /// <summary>Keeps events until the orchestrator has stored them, and sends them in order, one batch at a time.</summary>
    internal sealed class Outbox : IDisposable
    {
        private const int MaxEvents = 65_536;
        private const int MaxBytes = 64 << 20;
        private const int MaxBatchEvents = 1_000;
        private const int MaxBatchBytes = (4 << 20) - 64; // The rest is for the object around the events.

        private readonly Connection connection;
        private readonly Requester requester;
        private readonly TimeSpan dedupeWindow;
        private readonly List<Entry> entries = new();
        private long bytes;

        // The first batchSize entries are in flight, or wait to be sent again.
        private int batchSize;

        // Entries numbered below attempted may have been stored. Those below warned were reported as too old.
        private long attempted;
        private long warned;

        public Outbox(Connection connection, TimeSpan dedupeWindow)
        {
            this.connection = connection;
            this.dedupeWindow = dedupeWindow;
            requester = new Requester(connection);
        }

        /// <summary>Is given the JSON text of each event that has been stored.</summary>
        public event Action<string>? Stored;

        /// <summary>Begins each id. It is random, so a game that goes back to an older save never reuses an id.</summary>
        public string Prefix { get; } = Guid.NewGuid().ToString("N");

        /// <summary>The number of the next event. No number is used twice.</summary>
        public long Next { get; private set; }

        public int Count => entries.Count;

        public void RequireRoom()
        {
            if (entries.Count >= MaxEvents || bytes >= MaxBytes)
            {
                throw new OutboxFullException($"The outbox is full, with {entries.Count} events of {bytes} bytes that the orchestrator has yet to store.");
            }
        }

        /// <summary>Adds an event, which is a broadcast if it has no owner, and returns its id.</summary>
        public string Add(string? owner, string name, Value? data, string? id)
        {
            id = id == null ? Prefix + "-" + Next.ToString(CultureInfo.InvariantCulture) : Check.Id(id);
            var to = owner == null ? "" : $"\"owner\":{JsonText.Quote(owner)},";
            Append($"{{\"id\":{JsonText.Quote(id)},{to}\"name\":{JsonText.Quote(Check.Name(name))},\"data\":{Check.Data(data)}}}", DateTimeOffset.UtcNow);
            return id;
        }

        /// <summary>Takes back the events from a number on, none of which may have been sent.</summary>
        public void TakeBack(long from)
        {
            var kept = entries.FindLastIndex(e => e.Number < from) + 1;
            Remove(kept, entries.Count - kept);
        }

        public string Save() =>
            "[" + string.Join(",", entries.Select(e => FormattableString.Invariant($"{{\"time\":{e.Time.ToUnixTimeMilliseconds()},\"event\":{e.Json}}}"))) + "]";

        public void Restore(Value saved)
        {
            foreach (var entry in saved.Items)
            {
                var json = entry["event"].IsObject ? entry["event"].ToString() : throw new FormatException("An entry of its outbox has no event.");
                Append(json, DateTimeOffset.FromUnixTimeMilliseconds(entry["time"].AsInt64()));
            }
            attempted = Next;
        }

        /// <summary>Takes the answer to the batch in flight, and sends the next, of events numbered below a limit.</summary>
        public void Update(long limit)
        {
            if (requester.Take() is { } response)
            {
                Settle(response);
            }
            if (!requester.CanStart)
            {
                return;
            }
            if (batchSize == 0)
            {
                for (var size = 0; batchSize < Math.Min(entries.Count, MaxBatchEvents) && entries[batchSize].Number < limit; batchSize++)
                {
                    size += entries[batchSize].Bytes + 1;
                    if (size > MaxBatchBytes && batchSize > 0)
                    {
                        break;
                    }
                }
            }
            if (batchSize > 0)
            {
                var batch = entries.GetRange(0, batchSize);
                WarnOfOld(batch);
                attempted = Math.Max(attempted, batch[^1].Number + 1);
                requester.Start("events", "{\"events\":[" + string.Join(",", batch.Select(e => e.Json)) + "]}", timeoutSeconds: 15);
            }
        }

        public void Dispose() => requester.Dispose();

        private void Settle(Response response)
        {
            if (response.Status == 200 && response.Body["results"].Items.Count == batchSize)
            {
                for (var i = 0; i < batchSize; i++)
                {
                    Stored?.Invoke(entries[i].Json);
                }
                Remove(0, batchSize);
                batchSize = 0;
                requester.Succeeded();
            }
            else if (response.Status == 400 && int.TryParse(response.Body["error"]["index"].ToString(), out var index) && index >= 0 && index < batchSize)
            {
                var bad = Value.Parse(entries[index].Json);
                var owner = bad["owner"].IsString ? bad["owner"].AsString() : null;
                connection.Problems.Enqueue(response.ToProblem(ProblemKind.EventDropped, $"send event {bad["name"]} with id {bad["id"]}", owner));
                Remove(index, 1);
                batchSize--;
            }
            else if (response.Status == 413 && batchSize > 1)
            {
                batchSize /= 2; // A proxy may have a lower limit than the orchestrator's.
            }
            else
            {
                requester.Failed(response, "send events", null);
            }
        }

        private void WarnOfOld(List<Entry> batch)
        {
            var oldest = DateTimeOffset.UtcNow - dedupeWindow;
            var old = batch.FindAll(e => e.Number >= warned && e.Number < attempted && e.Time < oldest);
            if (old.Count > 0)
            {
                warned = old[^1].Number + 1;
                connection.Problems.Enqueue(new Problem(ProblemKind.MayCountTwice,
                    $"send events: {old.Count} from {old[0].Time:u} on are older than the dedupe window, and count twice if they were stored before"));
            }
        }

        private void Append(string json, DateTimeOffset time)
        {
            entries.Add(new Entry(Next++, json, time));
            bytes += entries[^1].Bytes;
        }

        private void Remove(int index, int count)
        {
            bytes -= entries.GetRange(index, count).Sum(e => (long)e.Bytes);
            entries.RemoveRange(index, count);
        }

        private readonly struct Entry
        {
            public Entry(long number, string json, DateTimeOffset time) =>
                (Number, Json, Time, Bytes) = (number, json, time, Encoding.UTF8.GetByteCount(json));

            public long Number { get; }

            public string Json { get; }

            public DateTimeOffset Time { get; }

            public int Bytes { get; }
        }
    }

    /// <summary>Says that an event was refused, because 65,536 events or 64 MiB are waiting to be stored.</summary>
    public sealed class OutboxFullException : InvalidOperationException
    {
        internal OutboxFullException(string message) : base(message)
        {
        }
    }
}
