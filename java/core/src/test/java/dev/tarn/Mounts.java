package dev.tarn;

import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tarn.testing.Jvms;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** File systems that belong to one process, and go with it. */
final class Mounts {
  private Mounts() {}

  /** Skips the test where the user can't mount one. */
  static ProcessBuilder withTmpfs(Path folder, String options, ProcessBuilder program) {
    List<String> mounting =
        List.of(
            "unshare",
            "--map-root-user",
            "--mount",
            "sh",
            "-c",
            "mount -t tmpfs -o " + options + " tmpfs \"$0\" && exec \"$@\"",
            folder.toString());
    var trial = new ProcessBuilder(Stream.concat(mounting.stream(), Stream.of("true")).toList());
    assumeTrue(
        catchThrowable(() -> Jvms.output(trial)) == null, "this user can't mount a file system");
    program.command().addAll(0, mounting);
    return program;
  }
}
