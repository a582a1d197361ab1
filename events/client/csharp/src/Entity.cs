using System;

namespace Throughline
{
    /// <summary>A position or a velocity. Z is up, whereas Godot and Unity have Y up.</summary>
    public readonly struct Vec3 : IEquatable<Vec3>
    {
        /// <summary>Makes a vector.</summary>
        public Vec3(double x, double y, double z) => (X, Y, Z) = (x, y, z);

        /// <summary>One direction along the ground.</summary>
        public double X { get; }

        /// <summary>The other direction along the ground.</summary>
        public double Y { get; }

        /// <summary>The height.</summary>
        public double Z { get; }

        // NaN fails each comparison, so it is out of range too.
        internal bool IsInRange => Math.Abs(X) <= 1e9 && Math.Abs(Y) <= 1e9 && Math.Abs(Z) <= 1e9;

        /// <summary>Compares exactly.</summary>
        public static bool operator ==(Vec3 left, Vec3 right) => left.Equals(right);

        /// <summary>Compares exactly.</summary>
        public static bool operator !=(Vec3 left, Vec3 right) => !left.Equals(right);

        /// <inheritdoc/>
        public bool Equals(Vec3 other) => X.Equals(other.X) && Y.Equals(other.Y) && Z.Equals(other.Z);

        /// <inheritdoc/>
        public override bool Equals(object? obj) => obj is Vec3 other && Equals(other);

        /// <inheritdoc/>
        public override int GetHashCode() => HashCode.Combine(X, Y, Z);

        /// <inheritdoc/>
        public override string ToString() => FormattableString.Invariant($"[{X}, {Y}, {Z}]");
    }

    /// <summary>A player, an NPC or any other thing in a zone. It is a struct, so reporting one each frame makes no garbage.</summary>
    public struct Entity
    {
        /// <summary>Makes an entity that is at rest and in full health. A player's kind is <c>player</c>.</summary>
        public Entity(string id, string kind, Vec3 position) : this() => (Id, Kind, Position, Health) = (id, kind, position, 1);

        /// <summary>Its id in the zone.</summary>
        public string Id { get; }

        /// <summary>Its kind. Players keep NPCs awake, and other kinds mean nothing to the zone.</summary>
        public string Kind { get; }

        /// <summary>Where it is.</summary>
        public Vec3 Position { get; set; }

        /// <summary>Its velocity, in units a second.</summary>
        public Vec3 Velocity { get; set; }

        /// <summary>From 0, which is dead, to 1.</summary>
        public double Health { get; set; }

        /// <summary>
        /// An object of any other fields of sense, such as <c>level</c>. One that is taken out keeps its value in the zone,
        /// so set it to its default instead.
        /// </summary>
        public Value? Fields { get; set; }
    }
}
