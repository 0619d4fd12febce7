package dev.tarn.testing;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Other processes on this one's class path. */
public final class Jvms {
  private Jvms() {}

  /** Its errors go where this process's do. */
  public static ProcessBuilder command(Class<?> main, String... arguments) {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    List<String> command =
        new ArrayList<>(
            List.of(java, "-cp", System.getProperty("java.class.path"), main.getName()));
    command.addAll(List.of(arguments));
    return new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT);
  }
}
