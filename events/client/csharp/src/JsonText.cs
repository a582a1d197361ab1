using System;
using System.Collections.Generic;
using System.Globalization;
using System.Text;

namespace Throughline
{
    /// <summary>Reads JSON and quotes strings, because .NET Standard and Unity have no library for it.</summary>
    internal sealed class JsonText
    {
        // A stack overflow cannot be caught, so nesting needs a bound.
        private const int MaxDepth = 128;
        private const string Escapes = "\"\\/bfnrt";
        private const string Escaped = "\"\\/\b\f\n\r\t";
        private const string Digits = "0123456789";

        private readonly string text;
        private int at;

        private JsonText(string text) => this.text = text;

        public static Value Parse(string text)
        {
            var reader = new JsonText(text);
            reader.Take("\uFEFF"); // Some editors put a byte order mark before a file's text.
            var value = reader.ReadValue(0);
            return reader.at == text.Length ? value : throw reader.Expected("the end");
        }

        public static string Quote(string text)
        {
            var quoted = new StringBuilder(text.Length + 2).Append('"');
            foreach (var c in text)
            {
                _ = c switch
                {
                    '"' or '\\' => quoted.Append('\\').Append(c),
                    < ' ' => quoted.Append("\\u").Append(((int)c).ToString("x4", CultureInfo.InvariantCulture)),
                    _ => quoted.Append(c),
                };
            }
            return quoted.Append('"').ToString();
        }

        /// <summary>Decodes a string that is known to be well formed.</summary>
        public static string Unquote(ReadOnlySpan<char> quoted)
        {
            var rest = quoted[1..^1];
            StringBuilder? text = null;
            for (int slash; (slash = rest.IndexOf('\\')) >= 0;)
            {
                var escape = rest[slash + 1];
                text = (text ?? new StringBuilder()).Append(rest[..slash]).Append(escape == 'u'
                    ? (char)int.Parse(rest.Slice(slash + 2, 4), NumberStyles.HexNumber, CultureInfo.InvariantCulture)
                    : Escaped[Escapes.IndexOf(escape)]);
                rest = rest[(slash + (escape == 'u' ? 6 : 2))..];
            }
            return text?.Append(rest).ToString() ?? rest.ToString();
        }

        /// <summary>Cuts text to a length that suits an error message.</summary>
        public static string Shorten(string text) => text.Length <= 64 ? text : text[..(char.IsLowSurrogate(text[64]) ? 63 : 64)] + "...";

        private Value ReadValue(int depth)
        {
            if (depth > MaxDepth)
            {
                throw Expected($"nesting of at most {MaxDepth}");
            }
            SkipSpace();
            var start = at;
            var items = Take("[") ? ReadItems(depth + 1) : null;
            var fields = items == null && Take("{") ? ReadFields(depth + 1) : null;
            if (at == start)
            {
                SkipScalar();
            }
            var value = new Value(text.AsMemory(start, at - start), items, fields);
            SkipSpace();
            return value;
        }

        private List<Value> ReadItems(int depth)
        {
            var items = new List<Value>();
            for (SkipSpace(); !Take("]");)
            {
                Require(items.Count == 0 || Take(","), "a comma or ]");
                items.Add(ReadValue(depth));
            }
            return items;
        }

        private Dictionary<string, Value> ReadFields(int depth)
        {
            var fields = new Dictionary<string, Value>();
            for (SkipSpace(); !Take("}");)
            {
                Require(fields.Count == 0 || Take(","), "a comma or }");
                var name = ReadValue(depth);
                Require(name.IsString && Take(":"), "a quoted name and a colon");
                // Of two fields with one name the first counts, as it does in the orchestrator.
                fields.TryAdd(name.AsString(), ReadValue(depth));
            }
            return fields;
        }

        private void SkipScalar()
        {
            if (Take("\""))
            {
                SkipRestOfString();
            }
            else if (!Take("null") && !Take("true") && !Take("false"))
            {
                Take("-");
                Require(Take("0") || TakeDigits(), "a value");
                Require(!Take(".") || TakeDigits(), "a digit");
                if (TakeOneOf("eE"))
                {
                    TakeOneOf("+-");
                    Require(TakeDigits(), "a digit");
                }
            }
        }

        private void SkipRestOfString()
        {
            while (true)
            {
                Require(at < text.Length && text[at] >= ' ', "a closing quote");
                var c = text[at++];
                if (c == '"')
                {
                    return;
                }
                if (c == '\\' && !TakeOneOf(Escapes))
                {
                    const string Hex = Digits + "abcdefABCDEF";
                    Require(Take("u") && TakeOneOf(Hex) && TakeOneOf(Hex) && TakeOneOf(Hex) && TakeOneOf(Hex), "an escape");
                }
            }
        }

        private void SkipSpace() => TakeAllOf(" \t\r\n");

        private bool TakeDigits() => TakeAllOf(Digits);

        private bool TakeAllOf(string set)
        {
            var start = at;
            while (TakeOneOf(set))
            {
            }
            return at > start;
        }

        private bool TakeOneOf(string set) => Advance(at < text.Length && set.Contains(text[at]), 1);

        private bool Take(string word) => Advance(string.CompareOrdinal(text, at, word, 0, word.Length) == 0, word.Length);

        private bool Advance(bool found, int length)
        {
            at += found ? length : 0;
            return found;
        }

        private void Require(bool found, string what)
        {
            if (!found)
            {
                throw Expected(what);
            }
        }

        private FormatException Expected(string what) => new($"Malformed JSON: expected {what} at character {at}.");
    }
}
