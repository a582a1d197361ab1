namespace Throughline.Tests;

/// <summary>The game that the manual shows. It has one player, and saves to a file.</summary>
internal sealed class Quests : IDisposable
{
    private readonly Client game;
    private readonly string path;

    public Quests(string path, ClientOptions options)
    {
        this.path = path;
        var save = File.Exists(path) ? Value.Parse(File.ReadAllText(path)) : Value.Null;
        Gold = save["gold"].AsInt64();
        options.State = save["throughline"].AsString();
        options.HoldUntilSaved = true;
        game = new Client("http://127.0.0.1:8080", options);
        game.On("reward.grant", command => Gold += command.Data["gold"].AsInt64());
        game.OnRequest("gold.take", command =>
        {
            var amount = command.Data["amount"].AsInt64();
            if (Gold < amount)
            {
                return Answer.No();
            }
            Gold -= amount;
            return Answer.Yes();
        });
    }

    public long Gold { get; private set; }

    public void Frame()
    {
        if (game.Update())
        {
            var state = game.State();
            WriteSave(new Data { ["gold"] = Gold, ["throughline"] = state }.ToString());
            game.Saved(state);
        }
    }

    public void Dispose() => game.Dispose();

    private void WriteSave(string text)
    {
        File.WriteAllText(path + ".new", text);
        File.Move(path + ".new", path, overwrite: true);
    }
}
