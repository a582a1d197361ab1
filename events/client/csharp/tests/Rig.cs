using System.Diagnostics;
using System.Net;

namespace Throughline.Tests;

/// <summary>A client whose requests wait until the test answers them.</summary>
internal sealed class Rig : HttpMessageHandler
{
    private readonly List<Request> requests = [];

    public Rig(ClientOptions? options = null)
    {
        options ??= new ClientOptions();
        options.HttpHandler = this;
        Game = new Client("http://127.0.0.1", options);
        Game.ProblemReported += Problems.Add;
        Frame = () => Game.Update();
    }

    public Client Game { get; }

    public Action Frame { get; set; }

    public List<Problem> Problems { get; } = [];

    /// <summary>Runs the game loop until a condition holds.</summary>
    public void Until(Func<bool> condition)
    {
        for (var clock = Stopwatch.StartNew(); !condition(); Thread.Yield())
        {
            Assert.Equal(true, clock.Elapsed.TotalSeconds < 20);
            Frame();
        }
    }

    /// <summary>Runs the game loop until it has made a request to a route.</summary>
    public Request Next(string route)
    {
        Request? found = null;
        Until(() =>
        {
            lock (requests)
            {
                found = requests.Find(request => request.Url.StartsWith("/v1/" + route, StringComparison.Ordinal));
                return found != null && requests.Remove(found);
            }
        });
        return found!;
    }

    protected override async Task<HttpResponseMessage> SendAsync(HttpRequestMessage message, CancellationToken cancellationToken)
    {
        var body = message.Content == null ? "null" : await message.Content.ReadAsStringAsync(cancellationToken);
        var request = new Request(message.RequestUri!.PathAndQuery, Value.Parse(body));
        lock (requests)
        {
            requests.Add(request);
        }
        return await request.Response.Task.WaitAsync(cancellationToken);
    }

    protected override void Dispose(bool disposing)
    {
        Game.Dispose();
        base.Dispose(disposing);
    }
}

internal sealed record Request(string Url, Value Body)
{
    public TaskCompletionSource<HttpResponseMessage> Response { get; } = new();

    public string EventNames => string.Join(" ", Body["events"].Items.Select(e => e["name"].AsString()));

    public void Answer(string body, int status = 200) => Response.SetResult(new((HttpStatusCode)status) { Content = new StringContent(body) });

    public void Store() => Answer(new Data { ["results"] = Body["events"] }.ToString());
}

internal static class Assert
{
    public static void Equal<T>(T want, T got)
    {
        if (!EqualityComparer<T>.Default.Equals(want, got))
        {
            throw new InvalidOperationException($"want {want}, got {got}");
        }
    }

    public static void Throws<T>(Action action) where T : Exception
    {
        try
        {
            action();
        }
        catch (T)
        {
            return;
        }
        throw new InvalidOperationException($"want {typeof(T).Name}, got no exception");
    }
}
