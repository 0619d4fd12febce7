package dev.tarn.internal;

import dev.tarn.UnsupportedException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/**
 * Loads the library from the jar. Each class loader gets a copy of its own, since the JVM loads a
 * file only once. The copy is deleted as soon as it is loaded, so a killed process leaves nothing.
 */
final class NativeLibrary {
  private static final String NAME = System.mapLibraryName("tarn_jni");
  private static volatile boolean isLoaded;

  private NativeLibrary() {}

  /**
   * Not a static initializer, so that every attempt fails with the reason, and not only the first.
   */
  static void ensureLoaded() {
    if (!isLoaded) {
      load();
    }
  }

  private static synchronized void load() {
    if (isLoaded) {
      return;
    }
    Path folder = Path.of(System.getProperty("tarn.tmpdir", System.getProperty("java.io.tmpdir")));
    try (InputStream library =
        NativeLibrary.class.getResourceAsStream("/dev/tarn/native/" + platform() + "/" + NAME)) {
      if (library == null) {
        throw new UnsupportedException(
            "this build of Tarn has no native library for " + platform());
      }
      loadCopy(library, folder);
    } catch (IOException | UnsatisfiedLinkError failure) {
      throw new UnsupportedException(
          "cannot load Tarn's native library from "
              + folder
              + "; set -Dtarn.tmpdir to a folder that allows writing and running: "
              + failure);
    }
    isLoaded = true;
  }

  private static void loadCopy(InputStream library, Path folder) throws IOException {
    Path copy = Files.createTempFile(folder, "tarn-", NAME);
    try {
      try (var output = Files.newOutputStream(copy)) {
        library.transferTo(output);
      }
      System.load(copy.toAbsolutePath().toString());
    } finally {
      Files.deleteIfExists(copy);
    }
  }

  private static String platform() {
    String os = System.getProperty("os.name").toLowerCase(Locale.ROOT).replaceAll(" .*", "");
    return os + "-" + System.getProperty("os.arch").replace("amd64", "x86_64");
  }
}
