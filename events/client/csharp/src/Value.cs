using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;

namespace Throughline
{
    /// <summary>
    /// An immutable JSON value. It keeps the text that it was read from, so no number is ever rounded.
    /// A missing field reads as <see cref="Null"/>, which converts to zero, false or the empty string.
    /// Any other value of the wrong type throws an <see cref="InvalidCastException"/>.
    /// </summary>
    public sealed class Value
    {
        private readonly ReadOnlyMemory<char> text;
        private readonly List<Value>? items;
        private readonly Dictionary<string, Value>? fields;

        internal Value(ReadOnlyMemory<char> text, List<Value>? items = null, Dictionary<string, Value>? fields = null)
        {
            this.text = text;
            this.items = items;
            this.fields = fields;
        }

        /// <summary>JSON's null.</summary>
        public static Value Null { get; } = Literal("null");

        /// <summary>Whether it is null or missing.</summary>
        public bool IsNull => text.Span[0] == 'n';

        /// <summary>Whether it is a string.</summary>
        public bool IsString => text.Span[0] == '"';

        /// <summary>Whether it is a number.</summary>
        public bool IsNumber => text.Span[0] is '-' or (>= '0' and <= '9');

        /// <summary>Whether it is true or false.</summary>
        public bool IsBoolean => text.Span[0] is 't' or 'f';

        /// <summary>Whether it is an array.</summary>
        public bool IsArray => items != null;

        /// <summary>Whether it is an object.</summary>
        public bool IsObject => fields != null;

        /// <summary>The items of an array. Any other value has none.</summary>
        public IReadOnlyList<Value> Items => (IReadOnlyList<Value>?)items ?? Array.Empty<Value>();

        /// <summary>The fields of an object. Any other value has none.</summary>
        public IEnumerable<KeyValuePair<string, Value>> Fields => fields ?? Enumerable.Empty<KeyValuePair<string, Value>>();

        internal int Depth => IsArray || IsObject ? 1 + (fields?.Values ?? (IEnumerable<Value>)Items).Select(v => v.Depth).DefaultIfEmpty().Max() : 0;

        /// <summary>The field with a name, or <see cref="Null"/>.</summary>
        public Value this[string name] => fields != null && fields.TryGetValue(name, out var field) ? field : Null;

        /// <summary>Makes a string.</summary>
        public static implicit operator Value(string? text) => text == null ? Null : Literal(JsonText.Quote(text));

        /// <summary>Makes true or false.</summary>
        public static implicit operator Value(bool truth) => Literal(truth ? "true" : "false");

        /// <summary>Makes a number.</summary>
        public static implicit operator Value(int number) => Number(number);

        /// <summary>Makes a number.</summary>
        public static implicit operator Value(uint number) => Number(number);

        /// <summary>Makes a number.</summary>
        public static implicit operator Value(long number) => Number(number);

        /// <summary>Makes a number.</summary>
        public static implicit operator Value(ulong number) => Number(number);

        /// <summary>Makes a number, which must be finite.</summary>
        public static implicit operator Value(float number) => float.IsFinite(number) ? Number(number, "R") : throw NotFinite(number);

        /// <summary>Makes a number, which must be finite.</summary>
        public static implicit operator Value(double number) => double.IsFinite(number) ? Number(number, "R") : throw NotFinite(number);

        /// <summary>Makes the array [x, y, z].</summary>
        public static implicit operator Value(Vec3 point) => List(point.X, point.Y, point.Z);

        /// <summary>Makes an object of the fields that the data has at present.</summary>
        public static implicit operator Value(Data? data) => data == null ? Null : Parse(data.ToString());

        /// <summary>Makes an array.</summary>
        public static Value List(params Value[] items) =>
            Parse("[" + string.Join(",", items.Select(item => item ?? Null)) + "]");

        /// <summary>Reads JSON text, and throws a <see cref="FormatException"/> if it is malformed.</summary>
        public static Value Parse(string json) => JsonText.Parse(json);

        /// <summary>Returns the string.</summary>
        public string AsString() => IsString ? JsonText.Unquote(text.Span) : Default("", "a string");

        /// <summary>Returns the truth.</summary>
        public bool AsBoolean() => IsBoolean ? text.Span[0] == 't' : Default(false, "true or false");

        /// <summary>Returns the number, which must be whole and in range.</summary>
        public int AsInt32() =>
            int.TryParse(text.Span, NumberStyles.Float, CultureInfo.InvariantCulture, out var n) ? n : Default(0, "an int");

        /// <summary>Returns the number, which must be whole and in range.</summary>
        public long AsInt64() =>
            long.TryParse(text.Span, NumberStyles.Float, CultureInfo.InvariantCulture, out var n) ? n : Default(0L, "a long");

        /// <summary>Returns the number, which must be whole and in range.</summary>
        public ulong AsUInt64() =>
            ulong.TryParse(text.Span, NumberStyles.Float, CultureInfo.InvariantCulture, out var n) ? n : Default(0UL, "a ulong");

        /// <summary>Returns the nearest double to the number.</summary>
        public double AsDouble() =>
            double.TryParse(text.Span, NumberStyles.Float, CultureInfo.InvariantCulture, out var n) ? n : Default(0.0, "a number");

        /// <summary>Returns the array [x, y, z].</summary>
        public Vec3 AsVec3() =>
            Items.Count == 3 ? new Vec3(Items[0].AsDouble(), Items[1].AsDouble(), Items[2].AsDouble()) : Default(default(Vec3), "[x, y, z]");

        /// <summary>Returns the JSON text, exactly as it was read.</summary>
        public override string ToString() => text.ToString();

        internal static bool SameText(Value? a, Value? b) => a == b || (a != null && b != null && a.text.Span.SequenceEqual(b.text.Span));

        private static Value Literal(string json) => new(json.AsMemory());

        private static Value Number(IFormattable number, string? format = null) => Literal(number.ToString(format, CultureInfo.InvariantCulture));

        private static ArgumentException NotFinite(double number) => new($"JSON cannot hold the number {number}.");

        private T Default<T>(T zero, string wanted) =>
            IsNull ? zero : throw new InvalidCastException($"{JsonText.Shorten(ToString())} is not {wanted}.");
    }
}
