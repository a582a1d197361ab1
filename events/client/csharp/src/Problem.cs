using System;

namespace Throughline
{
    /// <summary>What went wrong, and what the client does about it.</summary>
    public enum ProblemKind
    {
        /// <summary>The orchestrator cannot be reached, or is busy. The client goes on trying.</summary>
        Unavailable,

        /// <summary>A request was refused, perhaps for a wrong token. The client goes on trying.</summary>
        Refused,

        /// <summary>An event or the data of an answer was malformed, and is dropped. The others go on.</summary>
        EventDropped,

        /// <summary>Events that may have been stored are being sent again after the dedupe window, so they may count twice.</summary>
        MayCountTwice,

        /// <summary>A position is trimmed or foreign. Its commands wait for <see cref="Client.ResumeFromOldest"/>.</summary>
        PositionLost,

        /// <summary>A callback threw. A command's handler is called again, and other callbacks are not.</summary>
        CallbackFailed,

        /// <summary>A query was refused, or had no answer for a minute. It is given up.</summary>
        QueryFailed,

        /// <summary>A zone refused a sense message.</summary>
        SenseRefused,
    }

    /// <summary>A fault that the client reports to the game.</summary>
    public sealed class Problem
    {
        internal Problem(ProblemKind kind, string message, string? owner = null, string? code = null, Exception? exception = null)
        {
            Kind = kind;
            Message = message;
            Owner = owner;
            Code = code;
            Exception = exception;
        }

        /// <summary>What went wrong.</summary>
        public ProblemKind Kind { get; }

        /// <summary>What the client was doing, and the cause.</summary>
        public string Message { get; }

        /// <summary>The owner that it concerns, if it concerns only one.</summary>
        public string? Owner { get; }

        /// <summary>The orchestrator's code for it, such as <c>trimmed</c> or <c>unknown_query</c>, if it gave one.</summary>
        public string? Code { get; }

        /// <summary>What a callback threw.</summary>
        public Exception? Exception { get; }

        /// <summary>Returns the kind and the message.</summary>
        public override string ToString() => $"{Kind}: {Message}";
    }
}
