using System;
using System.Globalization;

namespace Throughline
{
    /// <summary>Something that the orchestrator tells the game to do, or asks of it.</summary>
    public sealed class Command
    {
        private readonly Value json;

        internal Command(Value json)
        {
            this.json = json;
            Data = json["data"].IsNull ? new Data() : json["data"];
        }

        /// <summary>An id that is never used again.</summary>
        public string Id => json["id"].AsString();

        /// <summary>Whom it is for, such as <c>player.42</c>.</summary>
        public string Owner => json["owner"].AsString();

        /// <summary>What it is, such as <c>reward.grant</c>.</summary>
        public string Name => json["name"].AsString();

        /// <summary>Its details, as an object.</summary>
        public Value Data { get; }

        /// <summary>The tree that sent it, or the empty string.</summary>
        public string Tree => json["tree"].AsString();

        /// <summary>The time of the step that sent it.</summary>
        public DateTimeOffset At => DateTimeOffset.Parse(json["at"].AsString(), CultureInfo.InvariantCulture);

        /// <summary>For a reward, a key that stays the same if it is earned again after a load. Otherwise the empty string.</summary>
        public string Key => json["key"].AsString();

        /// <summary>Whether a node is waiting for a reply.</summary>
        public bool IsRequest => json["request"].AsBoolean();

        /// <summary>The position just after it, which a sharded game stores in the same write as its effect.</summary>
        public string Position => json["position"].AsString();

        /// <summary>Returns the JSON text.</summary>
        public override string ToString() => json.ToString();
    }

    /// <summary>The game's answer to a request.</summary>
    public sealed class Answer
    {
        private readonly bool ok;
        private readonly Value? data;

        private Answer(bool ok, Value? data) => (this.ok, this.data) = (ok, data);

        /// <summary>Says that the game did what was asked.</summary>
        public static Answer Yes(Value? data = null) => new(true, data);

        /// <summary>Says that it did not.</summary>
        public static Answer No(Value? data = null) => new(false, data);

        internal Answer WithoutData() => new(ok, null);

        internal Data To(string requestId) => new() { ["to"] = requestId, ["ok"] = ok, ["data"] = Value.Parse(Check.Data(data)) };
    }

    /// <summary>The two positions that have names. Any other is an opaque string.</summary>
    public static class Positions
    {
        /// <summary>Before the oldest command that the stream still has.</summary>
        public const string Oldest = "oldest";

        /// <summary>After the last command that the stream has when the client first reaches it.</summary>
        public const string Latest = "latest";
    }
}
