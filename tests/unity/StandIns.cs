// The few members of Unity that the samples use, declared as in Unity's scripting reference.
// Their values are whatever Player.cs sets.
using System;
using System.Collections.Generic;

namespace UnityEngine
{
    public class Object
    {
        public static void DontDestroyOnLoad(Object target) { }
    }

    public class MonoBehaviour : Object { }

    public static class Time
    {
        public static float unscaledDeltaTime { get; internal set; }
    }

    public static class Application
    {
        public static string persistentDataPath { get; internal set; }
    }

    public static class SystemInfo
    {
        public static string deviceModel { get; internal set; }
        public static string graphicsDeviceName { get; internal set; }
    }

    // In milliseconds.
    public struct FrameTiming
    {
        public double cpuMainThreadFrameTime, cpuRenderThreadFrameTime, gpuFrameTime;
    }

    public static class FrameTimingManager
    {
        internal static FrameTiming? Finished;
        static FrameTiming? captured;

        public static void CaptureFrameTimings() => captured = Finished;

        public static uint GetLatestTimings(uint numFrames, FrameTiming[] timings)
        {
            if (captured == null) return 0;
            timings[0] = captured.Value;
            return 1;
        }
    }

    public class AndroidJavaClass : IDisposable
    {
        internal static readonly Dictionary<string, object> Fields = new Dictionary<string, object>();
        readonly string name;

        public AndroidJavaClass(string className) { name = className; }

        // As on a phone, it throws for a field that this version of Android lacks.
        public FieldType GetStatic<FieldType>(string fieldName) => (FieldType)Fields[$"{name}.{fieldName}"];

        public void Dispose() { }
    }
}

namespace UnityEngine.SceneManagement
{
    public struct Scene
    {
        public string name { get; internal set; }
    }

    public static class SceneManager
    {
        internal static Scene Active;

        public static Scene GetActiveScene() => Active;
    }
}
