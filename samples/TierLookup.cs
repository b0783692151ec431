// Looks a phone up in the file that `framecast tiers --lookup` writes. It needs Unity's Newtonsoft
// Json package. The tests run these rules in Python; this C# was not run.
using System.Linq;
using System.Text.RegularExpressions;
using Newtonsoft.Json.Linq;
using UnityEngine;

public static class TierLookup
{
    public static string Preset(JObject table)
    {
        string Find(string part, string text, string pattern) =>
            ((JObject)table[part]).Properties()
                .Where(p => Regex.IsMatch(text, string.Format(pattern, Regex.Escape(p.Name)),
                                          RegexOptions.IgnoreCase))
                .OrderByDescending(p => p.Name.Length)
                .Select(p => (string)p.Value).FirstOrDefault();

        string model = SystemInfo.deviceModel, soc = "";   // "samsung SM-A546B"
        using (var version = new AndroidJavaClass("android.os.Build$VERSION"))
        using (var build = new AndroidJavaClass("android.os.Build"))
            if (version.GetStatic<int>("SDK_INT") >= 31) soc = build.GetStatic<string>("SOC_MODEL");

        return Find("models", model, "(^| ){0}$")
            ?? Find("models", Regex.Match(model, @"SM-[A-Z]\d{3}").Value, "^{0}$")
            ?? Find("chips", soc, "^{0}")
            ?? Find("renderers", SystemInfo.graphicsDeviceName, @"\b{0}\b")
            ?? (string)table["default"];
    }
}
