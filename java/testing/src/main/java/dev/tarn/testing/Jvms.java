package dev.tarn.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Other processes on this one's class path. */
public final class Jvms {
  private Jvms() {}

  /** Its errors go where this process's do. */
  public static ProcessBuilder command(Class<?> main, String... arguments) {
    return command(Path.of(System.getProperty("java.home")), main, arguments);
  }

  public static ProcessBuilder command(Path javaHome, Class<?> main, String... arguments) {
    String java = javaHome.resolve("bin/java").toString();
    List<String> command =
        new ArrayList<>(
            List.of(
                java,
                "--enable-native-access=ALL-UNNAMED",
                "-cp",
                System.getProperty("java.class.path"),
                main.getName()));
    command.addAll(List.of(arguments));
    return new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
  }

  /** Runs a program to its end, which must be a good one, and returns what it printed. */
  public static String output(ProcessBuilder command) throws IOException, InterruptedException {
    Process process = command.start();
    try {
      String output = new String(process.getInputStream().readAllBytes(), UTF_8);
      if (process.waitFor() != 0) {
        throw new IOException("exit code " + process.exitValue() + " after:\n" + output);
      }
      return output;
    } finally {
      process.destroyForcibly();
    }
  }
}
