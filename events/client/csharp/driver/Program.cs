// The game that the conformance scenario steers. Its protocol is in ../../conformance/README.md.
using System.Globalization;
using System.Text;
using Throughline;

Console.InputEncoding = Console.OutputEncoding = new UTF8Encoding(false);
Client game = null!; // The first line opens it.
Zone zone = null!;
var moves = new Dictionary<string, Intent>();
var lastState = "";
var flakyHasFailed = false;

while (Console.ReadLine() is { } line)
{
    try
    {
        Obey(line);
        Console.WriteLine("ok");
    }
    catch (Exception e) when (e is ArgumentException or FormatException or OutboxFullException)
    {
        Console.WriteLine("refused " + e.Message.ReplaceLineEndings(" "));
    }
}

void Obey(string line)
{
    var words = line.Split(' ');
    string Rest(int from) => string.Join(' ', words[from..]);
    string? Optional(int at) => words[at] == "-" ? null : words[at];
    double Number(int at) => double.Parse(words[at], CultureInfo.InvariantCulture);

    switch (words[0])
    {
        case "open":
            game = new Client(words[1], new ClientOptions { Token = words[2], HoldUntilSaved = words[3] == "1", State = words[4] == "-" ? null : Rest(4) });
            game.ProblemReported += problem => Console.WriteLine("error " + problem.ToString().ReplaceLineEndings(" "));
            game.OnOther(Handle);
            break;
        case "send":
            _ = Optional(2) is { } owner
                ? game.Send(owner, words[3], Value.Parse(Rest(4)), Optional(1))
                : game.Broadcast(words[3], Value.Parse(Rest(4)), Optional(1));
            break;
        case "query":
            game.Query(words[1], words[2], answer => Console.WriteLine($"answer {answer}"));
            break;
        case "tick":
            game.Update();
            break;
        case "save":
            lastState = game.State();
            Console.WriteLine("state " + lastState);
            break;
        case "saved":
            game.Saved(lastState);
            break;
        case "zone":
            zone = game.OpenZone(words[1]);
            zone.IntentReceived += Carry;
            break;
        case "tell":
            zone.Send(words[1], Value.Parse(Rest(2)));
            break;
        case "entity":
            zone.Set(new Entity(words[1], words[2], new Vec3(Number(3), Number(4), Number(5))));
            break;
        case "gone":
            zone.Remove(words[1]);
            break;
        case "arrive":
            zone.Arrived(moves[words[1]]);
            break;
        default:
            throw new InvalidOperationException("Unknown line: " + line);
    }
}

void Handle(Command command)
{
    if (command.Name == "flaky" && !flakyHasFailed)
    {
        flakyHasFailed = true;
        throw new InvalidOperationException("The first attempt fails.");
    }
    Console.WriteLine($"command {command.Owner} {command.Name} {command.Data}");
    if (command.IsRequest)
    {
        game.Reply(command.Owner, command.Id, Answer.Yes(command.Data));
    }
}

void Carry(Intent intent)
{
    if (intent.Do == "move")
    {
        moves[intent.Npc] = intent;
    }
    Console.WriteLine($"intent {intent.Npc} {intent.Do}");
}
