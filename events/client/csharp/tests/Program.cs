// Tests what the conformance scenario cannot reach. Each public static method of these classes is a test.
using System.Globalization;
using System.Reflection;
using Throughline.Tests;

// A player's machine may write numbers in any way.
var culture = (CultureInfo)CultureInfo.InvariantCulture.Clone();
(culture.NumberFormat.NumberDecimalSeparator, culture.NumberFormat.NegativeSign) = (",", "\u2212");
CultureInfo.CurrentCulture = culture;

var failures = 0;
foreach (var test in new[] { typeof(JsonTests), typeof(ClientTests), typeof(ZoneTests) }.SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static)))
{
    try
    {
        test.Invoke(null, null);
        Console.WriteLine($"ok   {test.Name}");
    }
    catch (TargetInvocationException e)
    {
        failures++;
        Console.WriteLine($"FAIL {test.Name}: {e.InnerException}");
    }
}
return failures;
