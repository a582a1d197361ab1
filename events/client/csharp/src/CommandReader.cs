using System;
using System.Collections.Generic;

namespace Throughline
{
    /// <summary>Reads the commands after a position, of one owner or of all, and hands them over in order.</summary>
    internal sealed class CommandReader : IDisposable
    {
        // This also bounds the work of one frame.
        private const int Limit = 250;

        private readonly Connection connection;
        private readonly Requester requester;
        private readonly Backoff handlerBackoff;
        private readonly string? owner;
        private readonly string? consumer;
        private readonly long firstEvent;
        private readonly Queue<Command> unhandled = new();

        // The position after the last answer, which is reached once its commands are handled.
        private string fetched;
        private bool isLost;
        private bool isDisposed;

        public CommandReader(Connection connection, string? owner, string position, string? consumer, long firstEvent)
        {
            this.connection = connection;
            this.owner = owner;
            this.consumer = consumer;
            this.firstEvent = firstEvent;
            requester = new Requester(connection);
            handlerBackoff = new Backoff(connection);
            Position = fetched = position;
        }

        /// <summary>Every command up to here has been handled, or is being handled.</summary>
        public string Position { get; private set; }

        /// <summary>Events from this number on must wait until "latest" is a real position, or their commands could come before it.</summary>
        public long EventLimit => Position == Positions.Latest ? firstEvent : long.MaxValue;

        /// <summary>Handles what has come, asks for more, and returns whether the position has moved.</summary>
        public bool Update(Action<Command> handle)
        {
            var before = Position;
            if (requester.Take() is { } response)
            {
                Settle(response);
            }
            while (unhandled.Count > 0 && handlerBackoff.IsOver && !isDisposed)
            {
                HandleNext(handle);
            }
            if (unhandled.Count == 0 && !isDisposed)
            {
                Position = fetched;
                if (!isLost && requester.CanStart)
                {
                    var wait = Position == Positions.Latest ? "" : "&wait=25s";
                    var path = $"commands?limit={Limit}{wait}{Parameter("after", Position)}{Parameter("owner", owner)}{Parameter("consumer", consumer)}";
                    requester.Start(path, null, timeoutSeconds: 35);
                }
            }
            return Position != before;
        }

        public void ResumeFromOldest()
        {
            if (!isLost)
            {
                throw new InvalidOperationException("The position has not been lost, so going back would repeat commands.");
            }
            isLost = false;
            fetched = Positions.Oldest;
        }

        public void Dispose()
        {
            isDisposed = true;
            requester.Dispose();
        }

        private static string Parameter(string name, string? value) => value == null ? "" : $"&{name}={Uri.EscapeDataString(value)}";

        private void Settle(Response response)
        {
            if (response.Status == 200 && response.Body["position"].IsString)
            {
                foreach (var command in response.Body["commands"].Items)
                {
                    unhandled.Enqueue(new Command(command));
                }
                fetched = response.Body["position"].AsString();
                requester.Succeeded();
            }
            else if (response.Status == 410)
            {
                isLost = true;
                connection.Problems.Enqueue(response.ToProblem(ProblemKind.PositionLost, "read commands", owner));
            }
            else
            {
                requester.Failed(response, "read commands", owner);
            }
        }

        private void HandleNext(Action<Command> handle)
        {
            var (command, before) = (unhandled.Peek(), Position);
            // The position moves first, so that a handler that ends by saving the game stores one that agrees with its effect.
            Position = command.Position;
            try
            {
                handle(command);
                unhandled.Dequeue();
                handlerBackoff.Reset();
            }
            catch (Exception e)
            {
                Position = before;
                handlerBackoff.Pause();
                connection.Problems.Enqueue(new Problem(
                    ProblemKind.CallbackFailed, $"handle {command.Name} of {command.Owner}: {e.Message}", command.Owner, exception: e));
            }
        }
    }
}
