using System;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Text;

namespace Throughline
{
    /// <summary>The protocol's rules. They are checked at the call, where the stack trace shows who broke them.</summary>
    internal static class Check
    {
        // It throws an ArgumentException for half of a surrogate pair, which would otherwise make two names one.
        private static readonly UTF8Encoding Strict = new(false, throwOnInvalidBytes: true);

        public static string Owner(string owner) =>
            owner?.Split('.') is { Length: 2 } parts && parts.All(part => IsToken(part, 128))
                ? owner
                : throw Bad("owner", owner, "<kind>.<id>, such as player.42, with 1 to 128 bytes in each part, and no space or control character");

        public static string Name(string name) =>
            name != null && Strict.GetByteCount(name) <= 256 && name.Split('.').All(part => IsToken(part, 256))
                ? name
                : throw Bad("name", name, "words joined by dots, of up to 256 bytes in all, with no space or control character");

        public static string Id(string id) =>
            Strict.GetByteCount(id) is > 0 and <= 512 && id.Trim() == id && !id.Any(char.IsControl)
                ? id
                : throw Bad("id", id, "1 to 512 bytes, with no control character or outer space");

        public static string EntityId(string id) =>
            id != null && Strict.GetByteCount(id) is > 0 and <= 128 ? id : throw Bad("entity id", id, "1 to 128 bytes");

        public static Action<Command> Handler(Action<Command> handler) =>
            handler.Method.IsDefined(typeof(AsyncStateMachineAttribute), inherit: false)
                ? throw new ArgumentException("A handler cannot be async, because its command would count as handled at the first await.", nameof(handler))
                : handler;

        /// <summary>Returns the text of an object, and {} for none.</summary>
        public static string Data(Value? data)
        {
            if (data == null || data.IsNull)
            {
                return "{}";
            }
            // Through UTF-8 and back, half of a surrogate pair becomes U+FFFD, so the game can write its state to any file.
            var bytes = Encoding.UTF8.GetBytes(data.ToString());
            return !data.IsObject ? throw Bad("data", data.ToString(), "an object, from new Data { ... } or Value.Parse")
                : bytes.Length > 256 << 10 || data.Depth > 32 ? throw Bad("data", data.ToString(), "at most 256 KiB, nested at most 32 deep")
                : Encoding.UTF8.GetString(bytes);
        }

        private static bool IsToken(string token, int limit) =>
            token is not ("" or "*" or ">") && Strict.GetByteCount(token) <= limit && !token.Any(c => c == ' ' || char.IsControl(c));

        private static ArgumentException Bad(string what, string? text, string wanted) =>
            new($"Bad {what} {(text == null ? "null" : JsonText.Quote(JsonText.Shorten(text)))}: want {wanted}.");
    }
}
