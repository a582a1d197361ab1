namespace Throughline.Tests;

internal static class ZoneTests
{
    private const string Quiet = """{"intents": [], "cursor": "a"}""";

    public static void SendsWhatHasChangedAndEverythingAfterALoss()
    {
        using var rig = new Rig();
        var zone = Open(rig);
        var player = new Entity("p1", "player", new Vec3(1, 2, 3)) { Fields = new Data { ["level"] = 10 } };
        zone.Set(player);
        zone.Set(new Entity("rock", "thing", default));
        rig.Next("zones/forest/sense").Answer(Quiet);

        zone.Set(player with { Health = 0.5, Fields = new Data { ["level"] = 10 } });
        zone.Remove("rock");
        zone.Sight("w1", "p1", true);
        var delta = rig.Next("zones/forest/sense?after=a");
        Assert.Equal("""{"seq":2,"entities":[{"id":"p1","health":0.5}],"gone":["rock"],"sight":[{"from":"w1","to":"p1","clear":true}]}""", delta.Body.ToString());
        delta.Answer("", 503);

        Assert.Equal(
            """{"seq":3,"entities":[{"level":10,"id":"p1","kind":"player","pos":[1,2,3],"vel":[0,0,0],"health":0.5}],"full":true}""",
            rig.Next("zones/forest/sense?after=a").Body.ToString());
        Assert.Throws<ArgumentException>(() => zone.Set(player with { Health = 50 }));
        Assert.Throws<ArgumentException>(() => zone.Set(player with { Position = new Vec3(double.NaN, 0, 0) }));
    }

    public static void SplitsALargeUpdate()
    {
        using var rig = new Rig();
        var zone = Open(rig);
        for (var i = 0; i < 10_000; i++)
        {
            zone.Set(new Entity($"{i}{new string('狼', 40)}", "thing", default));
        }
        var (parts, entities) = (0, 0);
        for (var more = true; more;)
        {
            var part = rig.Next("zones");
            Assert.Equal((++parts, true), (part.Body["seq"].AsInt32(), part.Body["full"].AsBoolean()));
            Assert.Equal(true, System.Text.Encoding.UTF8.GetByteCount(part.Body.ToString()) < 1 << 20);
            (entities, more) = (entities + part.Body["entities"].Items.Count, part.Body["more"].AsBoolean());
            part.Answer(Quiet);
        }
        Assert.Equal(10_000, entities);
    }

    public static void FreesHeadsAfterAGapAndEchoesMoves()
    {
        using var rig = new Rig(new() { HoldUntilSaved = true });
        var zone = Open(rig);
        var seen = new List<string>();
        zone.IntentReceived += intent => seen.Add($"{intent.Npc} {intent.Do} {intent.Target}".Trim());
        zone.IntentReceived += intent =>
        {
            switch (intent.Do)
            {
                case "move": // A real body walks to intent.To first.
                    zone.Arrived(intent);
                    break;
                case "check_sight":
                    zone.Sight(intent.Npc, intent.Target, isClear: true);
                    break;
            }
        };
        zone.Spawn("w1", "wolf", new Vec3(0, 0, 0), new Data { ["level"] = 10 });
        zone.Set(new Entity("p1", "player", new Vec3(100, 0, 0)) { Health = 0.8 });

        rig.Next("events").Store();
        rig.Next("zones").Answer("""{"cursor": "a", "intents": [{"npc": "w1", "do": "look", "target": "p1"}]}""");
        rig.Next("zones").Answer("""{"cursor": "b", "gap": true, "resync": true, "intents": [{"npc": "w1", "do": "move", "move": 52117}]}""");
        Assert.Equal("""{"npc":"w1","move":52117}""", rig.Next("events").Body["events"].Items[0]["data"].ToString());
        Assert.Equal("w1 look p1, w1 look, w1 move", string.Join(", ", seen));
        Assert.Equal(true, rig.Next("zones").Body["full"].AsBoolean());
    }

    private static Zone Open(Rig rig)
    {
        var game = rig.Game;
        var zone = game.OpenZone("forest");
        var reset = rig.Next("events");
        Assert.Equal("reset", reset.EventNames);
        reset.Store();
        return zone;
    }
}
