using System;
using System.Net.Http;

namespace Throughline
{
    /// <summary>The settings of a <see cref="Client"/>, which reads them once, when it is made.</summary>
    public sealed class ClientOptions
    {
        /// <summary>The orchestrator's <c>--game-token</c>.</summary>
        public string? Token { get; set; }

        /// <summary>The <see cref="Client.State"/> from the game's save. It is null or empty at the first start.</summary>
        public string? State { get; set; }

        /// <summary>The position to start from if there is no state.</summary>
        public string Start { get; set; } = Positions.Oldest;

        /// <summary>Whether events and replies wait for <see cref="Client.Saved"/>, so that none tells of something that a crash could undo.</summary>
        public bool HoldUntilSaved { get; set; }

        /// <summary>Whether to read only the commands of the owners given to <see cref="Client.Follow"/>.</summary>
        public bool Sharded { get; set; }

        /// <summary>A name under which the orchestrator keeps unread commands from being trimmed. It is not for a sharded game.</summary>
        public string? Consumer { get; set; }

        /// <summary>The orchestrator's <c>--dedupe-window</c>. It decides only when <see cref="ProblemKind.MayCountTwice"/> is reported.</summary>
        public TimeSpan DedupeWindow { get; set; } = TimeSpan.FromMinutes(10);

        /// <summary>A handler of your own, for certificates or a proxy. It is called off the game's thread, and the client does not dispose it.</summary>
        public HttpMessageHandler? HttpHandler { get; set; }
    }
}
