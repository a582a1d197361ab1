namespace Throughline
{
    /// <summary>
    /// Something that an NPC wants its body to do. A field that it lacks is zero or empty. A brain of your own may give
    /// a field another type, so read that from <see cref="Fields"/>.
    /// </summary>
    public sealed class Intent
    {
        internal Intent(Value fields) => Fields = fields;

        /// <summary>All of its fields, as they were sent.</summary>
        public Value Fields { get; }

        /// <summary>The NPC's id.</summary>
        public string Npc => Fields["npc"].AsString();

        /// <summary>What to do, such as <c>move</c> or <c>attack</c>. Ignore what you do not know.</summary>
        public string Do => Fields["do"].AsString();

        /// <summary>The entity to attack, follow or look at.</summary>
        public string Target => Fields["target"].AsString();

        /// <summary>The point to go to or face, if it has one.</summary>
        public Vec3? To => Fields["to"].IsNull ? null : Fields["to"].AsVec3();

        /// <summary>A fraction of the body's top speed.</summary>
        public double Speed => Fields["speed"].AsDouble();

        /// <summary>How near to keep, when following.</summary>
        public double Distance => Fields["distance"].AsDouble();

        /// <summary>Whether an attack is a single strike, which leaves the body's standing intent as it is.</summary>
        public bool Once => Fields["once"].AsBoolean();

        internal bool FreesHead => Do == "look" && Fields["target"].IsNull && Fields["to"].IsNull;

        internal bool IsForHead => Do is "look" or "aim" || (Fields["part"].IsString && Fields["part"].AsString() == "head");

        /// <summary>Returns the JSON text.</summary>
        public override string ToString() => Fields.ToString();
    }
}
