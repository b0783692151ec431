// Logs each frame's time, CPU time, GPU time and scene, for `framecast analyze`.
//
// Add it to a root object of your first scene. In a release build, tick Frame Timing Stats in the
// player settings, and on OpenGL also Profiler GPU Recorders; without them only frames are timed.
// On Android the file is in /sdcard/Android/data/PACKAGE/files.
//
// `make unity` runs this against stand-ins for Unity's classes. It has not run in Unity.
using System;
using System.Globalization;
using System.IO;
using UnityEngine;
using UnityEngine.SceneManagement;

public class FrameLog : MonoBehaviour
{
    // Set it to name a part of the game yourself, such as "Loading". Null is the active scene.
    public static string Label;

    static FrameLog running;
    readonly FrameTiming[] timings = new FrameTiming[1];
    StreamWriter file;
    // The first frame holds the launch, and the one after a pause the time away.
    bool skipsFrame = true;
    float unsavedSeconds;

    void Awake()
    {
        if (running != null) return;  // the first scene was loaded again
        running = this;
        DontDestroyOnLoad(this);
        string now = DateTime.Now.ToString("yyyyMMdd-HHmmss", CultureInfo.InvariantCulture);
        file = new StreamWriter(Path.Combine(Application.persistentDataPath, $"frames-{now}.csv"));
        file.WriteLine("frame_ms,cpu_ms,gpu_ms,scene");
    }

    void Update()
    {
        if (file == null) return;
        FrameTimingManager.CaptureFrameTimings();
        // Timings come about four frames late, which a second's figures hardly show. 0 is none.
        FrameTiming timing = FrameTimingManager.GetLatestTimings(1, timings) > 0
            ? timings[0] : new FrameTiming();
        double cpuMs = Math.Max(timing.cpuMainThreadFrameTime, timing.cpuRenderThreadFrameTime);
        string scene = (Label ?? SceneManager.GetActiveScene().name).Replace("\"", "\"\"");
        if (!skipsFrame)
            file.WriteLine(string.Format(CultureInfo.InvariantCulture, "{0:F2},{1:F2},{2:F2},\"{3}\"",
                Time.unscaledDeltaTime * 1000, cpuMs, timing.gpuFrameTime, scene));
        skipsFrame = false;

        // A game that is killed loses its last second at most.
        unsavedSeconds += Time.unscaledDeltaTime;
        if (unsavedSeconds < 1) return;
        unsavedSeconds = 0;
        file.Flush();
    }

    void OnApplicationPause(bool paused)
    {
        skipsFrame = true;
        file?.Flush();
    }

    void OnDestroy()
    {
        if (file == null) return;
        file.Dispose();
        file = null;
        running = null;
    }
}
