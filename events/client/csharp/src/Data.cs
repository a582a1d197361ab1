using System.Collections.Generic;
using System.Linq;

namespace Throughline
{
    /// <summary>Builds a JSON object, as in <c>new Data { ["creature"] = "wolf", ["level"] = 3 }</c>.</summary>
    public sealed class Data
    {
        private readonly Dictionary<string, Value> fields = new();

        /// <summary>The field with a name, or <see cref="Value.Null"/>.</summary>
        public Value this[string name]
        {
            get => fields.TryGetValue(name, out var field) ? field : Value.Null;
            set => fields[name] = value ?? Value.Null;
        }

        /// <summary>Returns the JSON text.</summary>
        public override string ToString() => "{" + string.Join(",", fields.Select(f => JsonText.Quote(f.Key) + ":" + f.Value)) + "}";

        internal static Data CopyOf(Value? source)
        {
            var data = new Data();
            foreach (var (name, value) in (source ?? Value.Null).Fields)
            {
                data[name] = value;
            }
            return data;
        }
    }
}
