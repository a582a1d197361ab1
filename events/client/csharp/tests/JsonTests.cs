using System.Text.Json;

namespace Throughline.Tests;

internal static class JsonTests
{
    public static void ReadsWhatSystemTextJsonReads()
    {
        const string Sample = """ {"a": [1, -0.5e+3, true, null, [], {}], "b\n": "x\"\\\/\u00e9é", "c": {"d": false}} """;
        const string Alphabet = "{}[],:\"\\ \n\t0123456789.eE+-utfn";
        var random = new Random(1);
        var valid = 0;
        for (var i = 0; i < 10_000; i++)
        {
            var text = Sample;
            for (var edits = random.Next(1, 3); edits > 0; edits--)
            {
                var at = random.Next(text.Length);
                text = text.Remove(at, random.Next(2)).Insert(at, Alphabet.Substring(random.Next(Alphabet.Length), random.Next(2)));
            }
            JsonElement want;
            try
            {
                want = JsonSerializer.Deserialize<JsonElement>(text);
            }
            catch (JsonException)
            {
                Assert.Throws<FormatException>(() => Value.Parse(text));
                continue;
            }
            AssertSame(want, Value.Parse(text));
            valid++;
        }
        Assert.Equal(true, valid is > 1000 and < 9000);
    }

    public static void KeepsNumbersAndTextExact()
    {
        const string Text = "\"\\\0\n Zoë 🐺";
        Value value = new Data { ["min"] = long.MinValue, ["max"] = ulong.MaxValue, ["tenth"] = 0.1f, ["at"] = new Vec3(-1.5, 0, 1e-7), [Text] = Text };
        Assert.Equal(long.MinValue, value["min"].AsInt64());
        Assert.Equal(ulong.MaxValue, value["max"].AsUInt64());
        Assert.Equal("0.1", value["tenth"].ToString());
        Assert.Equal(new Vec3(-1.5, 0, 1e-7), value["at"].AsVec3());
        Assert.Equal(Text, value[Text].AsString());
        Assert.Equal(Text, JsonSerializer.Deserialize<JsonElement>(value.ToString()).GetProperty(Text).GetString());
        Assert.Equal((10, 10, 0), (Value.Parse("10.0").AsInt32(), Value.Parse("1e1").AsInt32(), value["missing"]["deeper"].AsInt32()));
    }

    public static void RefusesWhatItWouldHaveToGuess()
    {
        Assert.Throws<InvalidCastException>(() => Value.Parse("1.5").AsInt64());
        Assert.Throws<InvalidCastException>(() => Value.Parse("4294967296").AsInt32());
        Assert.Throws<InvalidCastException>(() => Value.Parse("\"1\"").AsDouble());
        Assert.Throws<ArgumentException>(() => Value.List(double.NaN));
        Assert.Throws<FormatException>(() => Value.Parse(new string('[', 100_000)));
    }

    private static void AssertSame(JsonElement want, Value got)
    {
        Assert.Equal(want.GetRawText(), got.ToString());
        switch (want.ValueKind)
        {
            case JsonValueKind.String:
                Assert.Equal(want.GetString(), got.AsString());
                break;
            case JsonValueKind.Array:
                Assert.Equal(want.GetArrayLength(), got.Items.Count);
                want.EnumerateArray().Zip(got.Items).ToList().ForEach(pair => AssertSame(pair.First, pair.Second));
                break;
            case JsonValueKind.Object:
                want.EnumerateObject().DistinctBy(field => field.Name).ToList().ForEach(field => AssertSame(field.Value, got[field.Name]));
                break;
        }
    }
}
