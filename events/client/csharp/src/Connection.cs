using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Net.Http;
using System.Net.Http.Headers;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace Throughline
{
    /// <summary>What the parts of a client share: the HTTP client, a clock, and the problems that the game has yet to see.</summary>
    internal sealed class Connection : IDisposable
    {
        private readonly HttpClient http;
        private readonly Stopwatch clock = Stopwatch.StartNew();

        public Connection(string url, ClientOptions options)
        {
            if (!Uri.TryCreate(url?.TrimEnd('/') + "/v1/", UriKind.Absolute, out var root) || root.Scheme is not ("http" or "https"))
            {
                throw new ArgumentException($"Bad URL \"{url}\": want one like http://127.0.0.1:8080.", nameof(url));
            }
            // A redirect would turn a POST into a GET.
            var handler = options.HttpHandler ?? new HttpClientHandler { AllowAutoRedirect = false, UseProxy = !root.IsLoopback };
            http = new HttpClient(handler, disposeHandler: options.HttpHandler == null) { BaseAddress = root };
            if (options.Token?.Trim() is { Length: > 0 } token)
            {
                http.DefaultRequestHeaders.Authorization = new AuthenticationHeaderValue("Bearer", token);
            }
        }

        public TimeSpan Now => clock.Elapsed;

        public Random Random { get; } = new();

        public Queue<Problem> Problems { get; } = new();

        public bool IsDisposed { get; private set; }

        /// <summary>Runs a callback of the game's that is not retried, and reports what it throws.</summary>
        public void Call<T>(Action<T>? callback, T argument, string what, string owner)
        {
            try
            {
                callback?.Invoke(argument);
            }
            catch (Exception e)
            {
                Problems.Enqueue(new Problem(ProblemKind.CallbackFailed, $"handle {what} of {owner}: {e.Message}", owner, exception: e));
            }
        }

        /// <summary>
        /// Makes a request, which is a POST if it has a body. This is the only code that runs off the game's thread, so it
        /// must touch no other state.
        /// </summary>
        public async Task<Response> RequestAsync(string path, string? body, CancellationToken cancellation)
        {
            try
            {
                using var request = new HttpRequestMessage(body == null ? HttpMethod.Get : HttpMethod.Post, path);
                request.Content = body == null ? null : new StringContent(body, Encoding.UTF8, "application/json");
                using var response = await http.SendAsync(request, cancellation).ConfigureAwait(false);
                var text = Encoding.UTF8.GetString(await response.Content.ReadAsByteArrayAsync().ConfigureAwait(false));
                return new Response((int)response.StatusCode, text, response.Headers.RetryAfter?.Delta ?? TimeSpan.Zero);
            }
            catch (Exception e) // Each runtime's HTTP stack has exceptions of its own, and all of them mean "try again".
            {
                return new Response(cancellation.IsCancellationRequested ? "no answer in time" : e.GetBaseException().Message);
            }
        }

        public void Dispose()
        {
            IsDisposed = true;
            http.Dispose();
        }
    }

    /// <summary>The outcome of one request.</summary>
    internal sealed class Response
    {
        private readonly string cause;

        public Response(string cause) => this.cause = cause;

        public Response(int status, string text, TimeSpan retryAfter)
        {
            Status = status;
            RetryAfter = retryAfter;
            try
            {
                Body = Value.Parse(text);
            }
            catch (FormatException)
            {
                // It is a proxy's page, or the URL is wrong. The cause quotes it.
            }
            var message = Body["error"]["message"];
            cause = $"HTTP {status}: {(message.IsString ? message.AsString() : "unexpected answer " + JsonText.Quote(JsonText.Shorten(text)))}";
        }

        /// <summary>The HTTP status, or 0 if there was no answer.</summary>
        public int Status { get; }

        public Value Body { get; } = Value.Null;

        public TimeSpan RetryAfter { get; }

        public bool IsOutage => Status is 0 or 408 or 429 or > 500;

        public Problem ToProblem(ProblemKind kind, string doing, string? owner) =>
            new(kind, $"{doing}: {cause}", owner, Body["error"]["code"] is { IsString: true } code ? code.AsString() : null);
    }
}
