// Looks a phone up in the file that `framecast tiers --lookup` writes. It needs Unity's Newtonsoft
// Json package.
//
// `make unity` runs this against stand-ins for Unity's classes. It has not run in Unity.
using System.Linq;
using System.Text.RegularExpressions;
using Newtonsoft.Json.Linq;
using UnityEngine;

public static class TierLookup
{
    public static string Preset(JObject table)
    {
        string model = SystemInfo.deviceModel, soc = "";   // "samsung SM-A546B"
#if UNITY_ANDROID && !UNITY_EDITOR
        using (var version = new AndroidJavaClass("android.os.Build$VERSION"))
        using (var build = new AndroidJavaClass("android.os.Build"))
            if (version.GetStatic<int>("SDK_INT") >= 31) soc = build.GetStatic<string>("SOC_MODEL");
#endif

        return Find(table["models"], model, "(^| ){0}$")
            ?? Find(table["models"], Regex.Match(model, @"SM-[A-Z]\d{3}").Value, "^{0}$")
            ?? Find(table["chips"], soc, "^{0}")
            ?? Find(table["renderers"], SystemInfo.graphicsDeviceName, @"\b{0}\b")
            ?? (string)table["default"];
    }

    // The preset of the longest key that fits.
    static string Find(JToken part, string text, string pattern) =>
        ((JObject)part).Properties()
            .Where(p => Regex.IsMatch(text, string.Format(pattern, Regex.Escape(p.Name)),
                                      RegexOptions.IgnoreCase | RegexOptions.CultureInvariant))
            .OrderByDescending(p => p.Name.Length)
            .Select(p => (string)p.Value).FirstOrDefault();
}
