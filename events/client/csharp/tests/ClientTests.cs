namespace Throughline.Tests;

internal static class ClientTests
{
    private const string TwoCommands = """
        {"position": "9", "commands": [
          {"id": "c1", "owner": "player.1", "name": "gold.take", "request": true, "data": {"amount": 30}, "position": "1"},
          {"id": "c2", "owner": "player.1", "name": "reward.grant", "at": "2026-12-29T02:09:25.636951397Z", "data": {"gold": 100}, "position": "2"}]}
        """;

    public static void RefusesMalformedEventsAndAFullOutbox()
    {
        using var rig = new Rig();
        foreach (var owner in new[] { null!, "", "player", "a.b.c", "player.a b", "player.*", "player.\ud83d", "player." + new string('é', 65) })
        {
            Assert.Throws<ArgumentException>(() => rig.Game.Send(owner, "kill"));
        }
        var deep = Value.Parse("{\"a\":" + new string('[', 32) + new string(']', 32) + "}");
        foreach (var data in new[] { "{}", Value.List(), deep, new Data { ["text"] = new string('é', 128 << 10) } })
        {
            Assert.Throws<ArgumentException>(() => rig.Game.Send("player.1", "kill", data));
        }
        Assert.Throws<ArgumentException>(() => rig.Game.Send("player.1", "a..b"));
        Assert.Throws<ArgumentException>(() => rig.Game.Send("player.1", "kill", id: " 1"));
        for (var i = 0; i < 65_536; i++)
        {
            rig.Game.Send("player.1", "kill");
        }
        Assert.Throws<OutboxFullException>(() => rig.Game.Send("player.1", "kill"));
        rig.Game.Reply("player.1", "c1", Answer.No());
        Assert.Equal(65_537, rig.Game.Pending);
        Assert.Equal(1000, rig.Next("events").Body["events"].Items.Count);
    }

    public static void KeepsABatchWithinFourMebibytes()
    {
        using var rig = new Rig();
        Value data = new Data { ["text"] = new string('é', 125_000) };
        for (var i = 0; i < 17; i++)
        {
            rig.Game.Send("player.1", "note", data);
        }
        Assert.Equal(16, rig.Next("events").Body["events"].Items.Count);
    }

    public static void DropsOnlyTheEventThatIsNamedAsBad()
    {
        using var rig = new Rig();
        "a b c".Split(' ').ToList().ForEach(name => rig.Game.Send("player.1", name));
        rig.Next("events").Answer("<html>Welcome</html>");
        rig.Next("events").Answer("""{"error": {"code": "bad_request", "message": "cut short"}}""", 400);
        rig.Next("events").Answer("""{"error": {"code": "bad_event", "message": "no", "index": 1}}""", 400);
        var rest = rig.Next("events");
        Assert.Equal("a c", rest.EventNames);
        rest.Answer("too large for the proxy", 413);
        Assert.Equal("a", rig.Next("events").EventNames);
        Assert.Equal("Refused Refused EventDropped", string.Join(" ", rig.Problems.Select(problem => problem.Kind)));
    }

    public static void TakesBackTheEventsOfAHandlerThatThrows()
    {
        using var rig = new Rig();
        var attempts = 0;
        rig.Game.OnRequest("gold.take", _ =>
        {
            rig.Game.Send("player.1", "spent");
            return ++attempts == 1 ? throw new IOException("the database is down") : Answer.Yes();
        });
        rig.Next("commands").Answer(TwoCommands);
        rig.Until(() => attempts == 1);
        Assert.Equal((0, "oldest"), (rig.Game.Pending, Value.Parse(rig.Game.State())["position"].AsString()));
        Assert.Equal("spent reply", rig.Next("events").EventNames);
        Assert.Equal(true, rig.Problems.Single().Exception is IOException);
    }

    public static void AStateTakenInAHandlerAgreesWithItsEffect()
    {
        using var rig = new Rig();
        var saved = Value.Null;
        rig.Game.OnRequest("gold.take", _ =>
        {
            Assert.Throws<InvalidOperationException>(() => rig.Game.State());
            return Answer.No();
        });
        rig.Game.On("reward.grant", command =>
        {
            Assert.Equal(636, command.At.Millisecond);
            saved = Value.Parse(rig.Game.State());
        });
        rig.Next("commands").Answer(TwoCommands);
        rig.Until(() => !saved.IsNull);
        Assert.Equal(("2", "reply:c1"), (saved["position"].AsString(), saved["outbox"].Items.Single()["event"]["id"].AsString()));
    }

    public static void SendsNothingUntilLatestIsKnown()
    {
        using var rig = new Rig(new() { Start = Positions.Latest });
        rig.Game.Send("player.1", "a");
        var first = rig.Next("commands");
        rig.Game.Send("player.1", "b");
        first.Answer("""{"commands": [], "position": "7"}""");
        Assert.Equal("a b", rig.Next("events").EventNames);
    }

    public static void HoldsEventsUntilASaveHasARealPosition()
    {
        using var rig = new Rig(new() { Start = Positions.Latest, HoldUntilSaved = true });
        rig.Game.Send("player.1", "a");
        rig.Game.Saved(rig.Game.State());
        rig.Next("commands").Answer("""{"commands": [], "position": "7"}""");
        rig.Next("commands");
        rig.Game.Send("player.1", "b");
        rig.Game.Saved(rig.Game.State());
        Assert.Equal("a b", rig.Next("events").EventNames);
    }

    public static void HoldsRestoredEventsUntilASaveHasARealPosition()
    {
        const string State = """{"version":1,"position":"latest","outbox":[{"time":1000,"event":{"id":"x","name":"a"}}]}""";
        using var rig = new Rig(new() { State = State, HoldUntilSaved = true });
        rig.Next("commands").Answer("""{"commands": [], "position": "7"}""");
        rig.Next("commands");
        rig.Game.Send("player.1", "b");
        rig.Game.Saved(rig.Game.State());
        Assert.Equal("a b", rig.Next("events").EventNames);
    }

    public static void AZoneSendsNothingUntilLatestIsKnown()
    {
        using var rig = new Rig(new() { Sharded = true });
        var zone = rig.Game.OpenZone("forest");
        rig.Game.Follow(zone.Owner, Positions.Latest);
        var first = rig.Next("commands");
        zone.Send("squad.form");
        first.Answer("""{"commands": [], "position": "7"}""");
        Assert.Equal("reset squad.form", rig.Next("events").EventNames);
    }

    public static void AnAnswerThatCannotBeSentDoesNotRepeatItsHandler()
    {
        using var rig = new Rig();
        var calls = 0;
        rig.Game.OnRequest("gold.take", _ => Answer.Yes(Value.List(++calls)));
        rig.Next("commands").Answer(TwoCommands);
        Assert.Equal("""{"to":"c1","ok":true,"data":{}}""", rig.Next("events").Body["events"].Items[0]["data"].ToString());
        Assert.Equal((1, ProblemKind.EventDropped), (calls, rig.Problems.Single().Kind));
    }

    public static void RefusesAnAsyncHandler()
    {
        using var rig = new Rig();
        Assert.Throws<ArgumentException>(() => rig.Game.On("reward.grant", async _ => await Task.Yield()));
        Assert.Throws<ArgumentException>(() => rig.Game.OnOther(async _ => await Task.Yield()));
    }

    public static void WarnsOnceOfAnOutboxOlderThanTheDedupeWindow()
    {
        using var rig = new Rig(new() { State = """{"version":1,"position":"3","outbox":[{"time":1000,"event":{"id":"x","name":"a"}}]}""" });
        rig.Next("events").Answer("", 503);
        rig.Next("events").Answer("", 502);
        rig.Next("events").Store();
        rig.Until(() => rig.Game.Pending == 0);
        Assert.Equal("MayCountTwice Unavailable", string.Join(" ", rig.Problems.Select(problem => problem.Kind)));
    }

    public static void RefusesADamagedState()
    {
        foreach (var state in new[] { "{\"version\":1,", "{}", "[]", """{"version":2,"position":"1","outbox":[]}""", """{"version":1,"position":"1","outbox":[1]}""" })
        {
            Assert.Throws<ArgumentException>(() => new Rig(new() { State = state }).Dispose());
        }
    }

    public static void AShardFollowsItsOwnPlayers()
    {
        using var rig = new Rig(new() { Sharded = true });
        rig.Game.Follow("player.Zoë&/", "5");
        var first = rig.Next("commands");
        Assert.Equal("/v1/commands?limit=250&wait=25s&after=5&owner=player.Zo%C3%AB%26%2F", first.Url);
        first.Answer("""{"error": {"code": "trimmed", "message": "gone"}}""", 410);
        rig.Until(() => rig.Problems.Count > 0);
        Assert.Equal((ProblemKind.PositionLost, "trimmed"), (rig.Problems[0].Kind, rig.Problems[0].Code));

        var positions = new List<string>();
        rig.Game.OnOther(_ => positions.Add(rig.Game.Unfollow("player.Zoë&/")));
        rig.Game.ResumeFromOldest(rig.Problems[0].Owner);
        rig.Next("commands?limit=250&wait=25s&after=oldest").Answer(TwoCommands);
        rig.Until(() => positions.Count > 0);
        Assert.Equal(("1", 1), (positions.Single(), rig.Problems.Count));
    }

    public static void RetriesAQueryThroughAnOutageButNotARefusal()
    {
        using var rig = new Rig();
        Problem? refusal = null;
        rig.Game.Query("player.a/b", "quests", _ => { }, new Data { ["n"] = 1 }, problem => refusal = problem);
        rig.Next("owners/player.a%2Fb/quests?args=%7B%22n%22%3A1%7D").Answer("", 503);
        rig.Next("owners").Answer("""{"error": {"code": "unknown_query", "message": "no"}}""", 404);
        rig.Until(() => refusal != null);
        Assert.Equal("unknown_query", refusal!.Code);
    }

    public static void TheManualsGamePaysOnceThroughARestart()
    {
        var folder = Directory.CreateTempSubdirectory();
        var path = Path.Combine(folder.FullName, "save.json");
        using (var rig = new Rig())
        using (var quests = new Quests(path, new() { HttpHandler = rig }))
        {
            rig.Frame = quests.Frame;
            rig.Next("commands").Answer(TwoCommands);
            Assert.Equal("""{"to":"c1","ok":false,"data":{}}""", rig.Next("events").Body["events"].Items[0]["data"].ToString());
        }
        using (var rig = new Rig())
        using (var quests = new Quests(path, new() { HttpHandler = rig }))
        {
            rig.Frame = quests.Frame;
            Assert.Equal("reply", rig.Next("events").EventNames);
            rig.Next("commands?limit=250&wait=25s&after=9");
            Assert.Equal(100, quests.Gold);
        }
        folder.Delete(recursive: true);
    }
}
