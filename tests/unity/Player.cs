// Stands in for Unity's player.
//   play FOLDER timed|untimed          a synthetic game, logged by FrameLog
//   look LOOKUP MODEL SOC RENDERER     prints TierLookup's preset; no SOC is Android 11
using System;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Reflection;
using Newtonsoft.Json.Linq;
using UnityEngine;
using UnityEngine.SceneManagement;

static class Player
{
    static readonly FrameLog log = new FrameLog();
    static readonly Queue<FrameTiming> inFlight = new Queue<FrameTiming>();
    static bool isTimed;

    static void Main(string[] args)
    {
        // It writes decimal commas, and has a letter case of its own.
        CultureInfo.CurrentCulture = new CultureInfo("tr-TR");
        if (args[0] == "play") Play(args[1], args[2] == "timed");
        else Look(args[1], args[2], args[3], args[4]);
    }

    static void Send(FrameLog to, string message, params object[] args) =>
        typeof(FrameLog).GetMethod(message, BindingFlags.Instance | BindingFlags.NonPublic).Invoke(to, args);

    static void Frames(string scene, int count, float frameMs, double mainMs, double gpuMs)
    {
        SceneManager.Active = new Scene { name = scene };
        for (int n = 0; n < count; n++)
        {
            inFlight.Enqueue(new FrameTiming
                { cpuMainThreadFrameTime = mainMs, cpuRenderThreadFrameTime = 5, gpuFrameTime = gpuMs });
            if (isTimed && inFlight.Count > 4) FrameTimingManager.Finished = inFlight.Dequeue();
            Time.unscaledDeltaTime = frameMs / 1000;
            Send(log, "Update");
        }
    }

    static void Play(string folder, bool timed)
    {
        Application.persistentDataPath = folder;
        isTimed = timed;
        Send(log, "Awake");
        Frames("Town", 1, 3000, 9, 8);
        Frames("Town", 600, 16.67f, 9, 8);
        Send(log, "OnApplicationPause", true);
        Send(log, "OnApplicationPause", false);
        Frames("Town", 1, 60000, 9, 8);

        var second = new FrameLog();
        foreach (string message in new[] { "Awake", "Update", "OnDestroy" }) Send(second, message);

        FrameLog.Label = "Loading";
        Frames("Town", 10, 200, 9, 8);
        FrameLog.Label = null;
        Frames("Boss, the \"big\" one", 400, 25, 24.5, 8);
        Send(log, "OnDestroy");
    }

    static void Look(string lookup, string model, string soc, string renderer)
    {
        SystemInfo.deviceModel = model;
        SystemInfo.graphicsDeviceName = renderer;
        AndroidJavaClass.Fields["android.os.Build$VERSION.SDK_INT"] = soc == "" ? 30 : 31;
        if (soc != "") AndroidJavaClass.Fields["android.os.Build.SOC_MODEL"] = soc;
        Console.WriteLine(TierLookup.Preset(JObject.Parse(File.ReadAllText(lookup))));
    }
}
