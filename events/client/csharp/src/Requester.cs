using System;
using System.Threading;
using System.Threading.Tasks;

namespace Throughline
{
    /// <summary>Has one request in flight at a time, and pauses after a failure. The game's thread polls it, so nothing needs a lock.</summary>
    internal sealed class Requester : IDisposable
    {
        private readonly Connection connection;
        private readonly Backoff backoff;
        private CancellationTokenSource? cancellation;
        private Task<Response>? inFlight;
        private int? reportedStatus;

        public Requester(Connection connection)
        {
            this.connection = connection;
            backoff = new Backoff(connection);
        }

        public bool CanStart => inFlight == null && backoff.IsOver && !connection.IsDisposed;

        public void Start(string path, string? body, int timeoutSeconds)
        {
            cancellation = new CancellationTokenSource(TimeSpan.FromSeconds(timeoutSeconds));
            var token = cancellation.Token;
            // HttpClient may look up a host or a proxy before it first yields, which would stall the frame.
            inFlight = Task.Run(() => connection.RequestAsync(path, body, token));
        }

        /// <summary>Returns the response once, when it has come.</summary>
        public Response? Take()
        {
            if (inFlight is not { IsCompleted: true })
            {
                return null;
            }
            var response = inFlight.Result;
            cancellation?.Dispose();
            (inFlight, cancellation) = (null, null);
            return response;
        }

        public void Succeeded()
        {
            backoff.Reset();
            reportedStatus = null;
        }

        /// <summary>Starts a pause. A run of like failures is reported once, so that an outage does not flood the game's log.</summary>
        public void Failed(Response response, string doing, string? owner)
        {
            backoff.Pause(response.RetryAfter);
            var status = response.IsOutage ? 0 : response.Status;
            if (status != reportedStatus)
            {
                reportedStatus = status;
                connection.Problems.Enqueue(response.ToProblem(response.IsOutage ? ProblemKind.Unavailable : ProblemKind.Refused, doing, owner));
            }
        }

        /// <summary>Abandons the request in flight.</summary>
        public void Dispose()
        {
            cancellation?.Cancel();
            cancellation?.Dispose();
            (inFlight, cancellation) = (null, null);
        }
    }

    /// <summary>Pauses that double from 100 ms to 2 s. Each is cut by a random part, so that game servers do not retry together.</summary>
    internal sealed class Backoff
    {
        private readonly Connection connection;
        private double seconds;
        private TimeSpan until;

        public Backoff(Connection connection) => this.connection = connection;

        public bool IsOver => connection.Now >= until;

        public void Pause(TimeSpan atLeast = default)
        {
            seconds = Math.Clamp(seconds * 2, 0.1, 2);
            until = connection.Now + TimeSpan.FromSeconds(Math.Max(atLeast.TotalSeconds, seconds * (1 - (connection.Random.NextDouble() / 2))));
        }

        public void Reset() => (seconds, until) = (0, TimeSpan.Zero);
    }
}
