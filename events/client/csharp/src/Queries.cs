using System;
using System.Collections.Generic;

namespace Throughline
{
    /// <summary>Asks queries, a few at a time, and retries each through an outage of up to a minute.</summary>
    internal sealed class Queries : IDisposable
    {
        private const int MaxInFlight = 8;
        private const int MaxWaiting = 10_000;
        private static readonly TimeSpan Patience = TimeSpan.FromMinutes(1);

        private readonly Connection connection;
        private readonly Queue<Query> waiting = new();
        private readonly List<Query> active = new();

        public Queries(Connection connection) => this.connection = connection;

        public void Add(string owner, string name, Value? arguments, Action<Value> answered, Action<Problem>? failed)
        {
            var path = $"owners/{Uri.EscapeDataString(Check.Owner(owner))}/{Uri.EscapeDataString(Check.Name(name))}"
                + (arguments == null ? "" : "?args=" + Uri.EscapeDataString(Check.Data(arguments)));
            if (waiting.Count >= MaxWaiting)
            {
                throw new InvalidOperationException($"{MaxWaiting} queries are waiting to be asked.");
            }
            waiting.Enqueue(new Query(connection, owner, "query " + name, path, answered, failed));
        }

        public void Update()
        {
            for (var i = 0; i < active.Count && !connection.IsDisposed; i++)
            {
                if (active[i].Update())
                {
                    active.RemoveAt(i--);
                }
            }
            while (active.Count < MaxInFlight && !connection.IsDisposed && waiting.TryDequeue(out var query))
            {
                active.Add(query);
                query.Update();
            }
        }

        public void Dispose() => active.ForEach(query => query.Dispose());

        private sealed class Query : IDisposable
        {
            private readonly Connection connection;
            private readonly Requester requester;
            private readonly TimeSpan deadline;
            private readonly string owner;
            private readonly string what;
            private readonly string path;
            private readonly Action<Value> answered;
            private readonly Action<Problem> failed;

            public Query(Connection connection, string owner, string what, string path, Action<Value> answered, Action<Problem>? failed)
            {
                (this.connection, this.owner, this.what, this.path, this.answered) = (connection, owner, what, path, answered);
                this.failed = failed ?? connection.Problems.Enqueue;
                requester = new Requester(connection);
                deadline = connection.Now + Patience;
            }

            /// <summary>Returns whether the query has ended.</summary>
            public bool Update()
            {
                switch (requester.Take())
                {
                    case null:
                        if (requester.CanStart)
                        {
                            requester.Start(path, null, timeoutSeconds: 15);
                        }
                        return false;
                    case { IsOutage: true } response when connection.Now < deadline:
                        requester.Failed(response, what, owner);
                        return false;
                    case { Status: 200 } response when response.Body != Value.Null: // That instance stands for a body that is not JSON.
                        connection.Call(answered, response.Body, what, owner);
                        return true;
                    case var response:
                        connection.Call(failed, response.ToProblem(ProblemKind.QueryFailed, $"{what} of {owner}", owner), what, owner);
                        return true;
                }
            }

            public void Dispose() => requester.Dispose();
        }
    }
}
