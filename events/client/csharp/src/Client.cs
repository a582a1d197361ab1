using System;
using System.Collections.Generic;
using System.Linq;

namespace Throughline
{
    /// <summary>
    /// A game server's connection to the orchestrator. Use it from one thread, and call <see cref="Update"/> each frame.
    /// No method waits for the network, and callbacks run only inside <see cref="Update"/>.
    /// </summary>
    public sealed class Client : IDisposable
    {
        private const int StateVersion = 1;

        // The key in readers of the one reader that a game has if it is not sharded.
        private const string AllOwners = "";

        private readonly Connection connection;
        private readonly Outbox outbox;
        private readonly Queries queries;
        private readonly Dictionary<string, CommandReader> readers = new();
        private readonly List<CommandReader> readersOfThisUpdate = new();
        private readonly List<Zone> zones = new();
        private readonly Dictionary<string, Action<Command>> handlers = new();
        private readonly Action<Command> handle;
        private readonly TimeSpan dedupeWindow;
        private Action<Command>? otherHandler;

        // Events numbered below this may be sent.
        private long released;
        private (long Next, int Count) outboxAtLastUpdate;
        private bool isUpdating;
        private bool isAnswering;

        /// <summary>Makes a client for the HTTP API at a URL such as <c>http://127.0.0.1:8080</c>.</summary>
        /// <exception cref="ArgumentException">The URL or the state is malformed.</exception>
        public Client(string url, ClientOptions? options = null)
        {
            options ??= new ClientOptions();
            if (options.Sharded && options.Consumer != null)
            {
                throw new ArgumentException("A sharded game has no one position for a Consumer to hold.", nameof(options));
            }
            connection = new Connection(url, options);
            dedupeWindow = options.DedupeWindow;
            outbox = new Outbox(connection, dedupeWindow);
            queries = new Queries(connection);
            handle = Handle;
            var position = string.IsNullOrWhiteSpace(options.State) ? options.Start : Restore(options.State, options.Sharded);
            if (!options.Sharded)
            {
                readers[AllOwners] = new CommandReader(connection, null, position, options.Consumer, firstEvent: 0);
            }
            // The restored events are in a save already, but one at "latest" lets none go.
            released = !options.HoldUntilSaved ? long.MaxValue : position == Positions.Latest && !options.Sharded ? 0 : outbox.Next;
            outboxAtLastUpdate = (outbox.Next, outbox.Count);
        }

        /// <summary>Is told of each problem. With no listener, problems are written to standard error.</summary>
        public event Action<Problem>? ProblemReported;

        /// <summary>The number of events that the orchestrator has yet to store, including those of zones.</summary>
        public int Pending => outbox.Count + zones.Sum(zone => zone.Pending);

        /// <summary>
        /// Returns the outbox and the position, as text to store in the same write as the game's own save.
        /// Inside a handler, it counts that command as handled.
        /// </summary>
        public string State()
        {
            if (isAnswering)
            {
                throw new InvalidOperationException("A state taken inside OnRequest would lack the answer. Save after Update, or use On and Reply.");
            }
            var position = readers.TryGetValue(AllOwners, out var reader) ? JsonText.Quote(reader.Position) : "null";
            return FormattableString.Invariant(
                $"{{\"version\":{StateVersion},\"prefix\":\"{outbox.Prefix}\",\"next\":{outbox.Next},\"position\":{position},\"outbox\":{outbox.Save()}}}");
        }

        /// <summary>Says that a state is safely stored. With <see cref="ClientOptions.HoldUntilSaved"/>, that lets its events go.</summary>
        public void Saved(string state)
        {
            var saved = Value.Parse(state);
            // A game that restarted from "latest" would skip the commands that these events cause, so they wait for a later save.
            if (saved["prefix"].AsString() == outbox.Prefix && saved["position"].AsString() != Positions.Latest)
            {
                released = Math.Max(released, saved["next"].AsInt64());
            }
        }

        /// <summary>Puts an event in the outbox, and returns its id. An id of your own must be unique in the world.</summary>
        /// <exception cref="ArgumentException">The event is malformed.</exception>
        /// <exception cref="OutboxFullException">Too many events are waiting.</exception>
        public string Send(string owner, string name, Value? data = null, string? id = null) => Add(Check.Owner(owner), name, data, id);

        /// <summary>Is like <see cref="Send"/>, for every node that awaits the broadcast.</summary>
        public string Broadcast(string name, Value? data = null, string? id = null) => Add(null, name, data, id);

        /// <summary>
        /// Sets the handler of the commands with a name. If it throws, what it put in the client's outbox is taken back, it is
        /// called again after a pause, and later commands wait.
        /// </summary>
        public void On(string name, Action<Command> handler)
        {
            if (!handlers.TryAdd(Check.Name(name), Check.Handler(handler)))
            {
                throw new InvalidOperationException($"The command {name} already has a handler.");
            }
        }

        /// <summary>Is like <see cref="On"/>, and replies with what the handler returns.</summary>
        public void OnRequest(string name, Func<Command, Answer> handler) => On(name, command =>
        {
            isAnswering = true;
            var answer = handler(command);
            if (command.IsRequest)
            {
                ReplyOnce(command, answer);
            }
        });

        /// <summary>Sets the handler of the commands that have none of their own. Without it, they are skipped.</summary>
        public void OnOther(Action<Command> handler) => otherHandler = Check.Handler(handler);

        /// <summary>Answers the request with an id. Only its first answer counts. A full outbox still takes a reply, since the game has already acted.</summary>
        public void Reply(string owner, string requestId, Answer answer)
        {
            RequireOpen();
            outbox.Add(Check.Owner(owner), "reply", answer.To(requestId), "reply:" + requestId);
        }

        /// <summary>Asks for an owner's committed state, which may not yet show the events just sent. A failure with no callback goes to <see cref="ProblemReported"/>.</summary>
        public void Query(string owner, string name, Action<Value> answered, Value? arguments = null, Action<Problem>? failed = null)
        {
            RequireOpen();
            queries.Add(owner, name, arguments, answered, failed);
        }

        /// <summary>In a sharded game, starts to read an owner's commands after the position that is stored with that owner.</summary>
        public void Follow(string owner, string position = Positions.Oldest)
        {
            RequireOpen();
            if (readers.ContainsKey(AllOwners) || readers.ContainsKey(Check.Owner(owner)))
            {
                throw new InvalidOperationException($"The commands of {owner} are already being read. Set Sharded, and follow each owner once.");
            }
            readers[owner] = new CommandReader(connection, owner, string.IsNullOrEmpty(position) ? Positions.Oldest : position, null, outbox.Next);
        }

        /// <summary>Returns the position to store with a followed owner. It agrees with the handlers that have run.</summary>
        public string PositionOf(string owner) => ReaderOf(owner).Position;

        /// <summary>Stops reading an owner's commands, and returns the position to store.</summary>
        public string Unfollow(string owner)
        {
            using var reader = ReaderOf(Check.Owner(owner));
            readers.Remove(owner);
            return reader.Position;
        }

        /// <summary>Accepts the loss that <see cref="ProblemKind.PositionLost"/> reported. Pass it <see cref="Problem.Owner"/>.</summary>
        public void ResumeFromOldest(string? owner = null) => ReaderOf(owner ?? AllOwners).ResumeFromOldest();

        /// <summary>Joins the zone with a bare id, such as <c>forest</c>. This sends <c>reset</c>, so the game must then spawn its NPCs.</summary>
        public Zone OpenZone(string id)
        {
            RequireOpen();
            if (zones.Exists(zone => zone.Id == id))
            {
                throw new InvalidOperationException($"The zone {id} is open, or has events left to store.");
            }
            zones.Add(new Zone(connection, id, dedupeWindow));
            return zones[^1];
        }

        /// <summary>Runs the callbacks that are due and starts the next requests. It returns whether the state or a followed position has changed since the last call.</summary>
        public bool Update()
        {
            RequireOpen();
            if (isUpdating)
            {
                throw new InvalidOperationException("Update was called from inside a callback.");
            }
            isUpdating = true;
            try
            {
                var moved = ReadCommands();
                queries.Update();
                for (var i = 0; i < zones.Count; i++)
                {
                    zones[i].Update(maySend: IsPlaced(zones[i]));
                }
                zones.RemoveAll(zone => zone.HasEnded);
                SendEvents();
                ReportProblems();
                var before = outboxAtLastUpdate;
                outboxAtLastUpdate = (outbox.Next, outbox.Count);
                return moved || outboxAtLastUpdate != before;
            }
            finally
            {
                isUpdating = false;
            }
        }

        /// <summary>Abandons the requests in flight. <see cref="State"/> still works, and holds the events that may not have been stored.</summary>
        public void Dispose()
        {
            foreach (var reader in readers.Values)
            {
                reader.Dispose();
            }
            outbox.Dispose();
            queries.Dispose();
            connection.Dispose();
        }

        private string Restore(string state, bool sharded)
        {
            try
            {
                var saved = Value.Parse(state);
                if (saved["version"].AsInt32() != StateVersion || !saved["outbox"].IsArray)
                {
                    throw new FormatException("It was not written by this client, or is of a later version.");
                }
                if (!sharded && !saved["position"].IsString)
                {
                    throw new FormatException("It has no position, so it is that of a sharded game.");
                }
                outbox.Restore(saved["outbox"]);
                return saved["position"].AsString();
            }
            catch (Exception e) when (e is FormatException or InvalidCastException or ArgumentOutOfRangeException)
            {
                connection.Dispose();
                throw new ArgumentException("The saved state cannot be read. " + e.Message, e);
            }
        }

        private string Add(string? owner, string name, Value? data, string? id)
        {
            RequireOpen();
            outbox.RequireRoom();
            return outbox.Add(owner, name, data, id);
        }

        private bool ReadCommands()
        {
            // A handler may follow or unfollow, so this walks a copy.
            readersOfThisUpdate.Clear();
            readersOfThisUpdate.AddRange(readers.Values);
            var moved = false;
            foreach (var reader in readersOfThisUpdate)
            {
                moved |= reader.Update(handle);
            }
            return moved;
        }

        private void Handle(Command command)
        {
            var firstEvent = outbox.Next;
            try
            {
                (handlers.TryGetValue(command.Name, out var handler) ? handler : otherHandler)?.Invoke(command);
            }
            catch
            {
                // The next attempt sends them again under other ids, and they would count twice.
                outbox.TakeBack(firstEvent);
                throw;
            }
            finally
            {
                isAnswering = false;
            }
        }

        // The handler has had its effect, so data that cannot be sent must not make it run again.
        private void ReplyOnce(Command request, Answer answer)
        {
            try
            {
                Reply(request.Owner, request.Id, answer);
            }
            catch (ArgumentException e)
            {
                Reply(request.Owner, request.Id, answer.WithoutData());
                connection.Problems.Enqueue(new Problem(
                    ProblemKind.EventDropped, $"answer {request.Name} without its data: {e.Message}", request.Owner, exception: e));
            }
        }

        // Until "latest" is a real position, a command that a zone's event caused could come before it.
        private bool IsPlaced(Zone zone) =>
            !(readers.TryGetValue(AllOwners, out var reader) || readers.TryGetValue(zone.Owner, out reader)) || reader.Position != Positions.Latest;

        private void SendEvents()
        {
            var limit = released;
            foreach (var reader in readers.Values)
            {
                limit = Math.Min(limit, reader.EventLimit);
            }
            outbox.Update(limit);
        }

        private void ReportProblems()
        {
            while (!connection.IsDisposed && connection.Problems.TryDequeue(out var problem))
            {
                (ProblemReported ?? (p => Console.Error.WriteLine("Throughline: " + p)))(problem);
            }
        }

        private CommandReader ReaderOf(string owner) =>
            readers.TryGetValue(owner, out var reader) ? reader : throw new InvalidOperationException($"The owner \"{owner}\" is not followed.");

        private void RequireOpen()
        {
            if (connection.IsDisposed)
            {
                throw new ObjectDisposedException(nameof(Client));
            }
        }
    }
}
