package dev.tarn.manual;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tarn.testing.Examples;
import dev.tarn.testing.Folders;
import dev.tarn.testing.Jvms;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The real launcher, as a person runs it. */
class TerminalTest {
  @TempDir Path folder;

  @BeforeEach
  void writeFiles() throws IOException {
    Files.writeString(folder.resolve("photos.csv"), Scene.PHOTOS);
    Files.writeString(folder.resolve("queries.jsonl"), "{\"vector\": [1, 0]}");
  }

  private ProcessBuilder inFolder(String... command) {
    ProcessBuilder process =
        new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true);
    process
        .environment()
        .merge("PATH", System.getProperty("command"), (rest, first) -> first + ":" + rest);
    process
        .environment()
        .putAll(
            Map.of(
                "SHELL",
                "/bin/bash",
                "TERM",
                "xterm",
                "COLUMNS",
                "100",
                "LC_ALL",
                "C",
                "TARN_JAVA_OPTS",
                "-XX:TieredStopAtLevel=1"));
    return process;
  }

  private ProcessBuilder onTerminal(String line) {
    // A build that runs in the background hands down that Ctrl-C is to be ignored.
    return inFolder(
        "env", "--default-signal", "script", "--quiet", "--return", "--command", line, "/dev/null");
  }

  /** What stays on the screen. */
  private String screenAfter(String line) throws Exception {
    return Jvms.output(onTerminal(line)).replace("\r\n", "\n").replaceAll("(?md)^.*\r\033\\[K", "");
  }

  @Test
  void theTourShowsWhatThePageSays() throws Exception {
    String tour = Examples.of(Scene.CHECKOUT.resolve("docs/cli.md"), "console").get(0);
    StringBuilder screen = new StringBuilder();
    for (String line : tour.lines().filter(line -> line.startsWith("$ ")).toList()) {
      screen.append(line).append('\n').append(screenAfter(line.substring(2)));
    }

    assertThat(screen.toString()).isEqualTo(tour);
  }

  @Test
  void theReadmesCommandsWork() throws Exception {
    String commands = Examples.of(Scene.CHECKOUT.resolve("README.md"), "sh").get(1);

    assertThat(Jvms.output(inFolder("sh", "-ec", commands)))
        .contains("\"title\":\"Tarn\"", "[{\"id\":\"b\"");
  }

  @Test
  void textCannotSteerTheTerminalAndNamesNeedNoLocale() throws Exception {
    Files.writeString(
        folder.resolve("odd.csv"), "id,\033[2Jname\né,\033]0;title\007\u009b\u202e\n");

    String screen =
        screenAfter(
            "cp odd.csv $'\\303\\251.csv'; tarn import t $'\\303\\251.csv' --key id; for f in table csv jsonl; do tarn get t $'\\303\\251' --format $f; done; tarn info t; ! tarn get t $'\\e[2J'");

    assertThat(screen)
        .doesNotContain("\033", "\007", "\u009b", "\u202e")
        .contains("é,\"\\u001b]0;title", "no row has the key \\u001b[2J");
  }

  @Test
  void completionKnowsCommandsAndValues() throws Exception {
    String complete =
        "source <(tarn completion); c() { COMP_WORDS=(\"$@\"); COMP_CWORD=$(($# - 1)); COMP_LINE=\"$*\"; _complete_tarn 2>/dev/null; echo \"${COMPREPLY[*]}\"; }; c tarn ver; c tarn import --mode u";

    assertThat(Jvms.output(inFolder("bash", "-c", complete)).lines())
        .containsExactly("versions verify", "upsert");
  }

  @Test
  void ctrlCStopsAnImportThatShowsItsProgressAndLeavesNothing() throws Exception {
    String rows =
        LongStream.range(0, 100_000)
            .mapToObj(row -> row + ",a text\n")
            .collect(joining("", "n,text\n", ""));
    Files.writeString(folder.resolve("rows.csv"), rows);
    // With so small a budget, it stores its first file long before its last.
    Process process =
        onTerminal("TARN_MEMORY_BUDGET_BYTES=16m exec tarn import t" + " rows.csv".repeat(20))
            .start();
    var screen = new ByteArrayOutputStream();
    try {
      while (!Files.exists(folder.resolve("t/data"))) {
        int next = process.getInputStream().read();
        assertThat(next).as(screen.toString(UTF_8)).isNotNegative();
        screen.write(next);
      }
      process.getOutputStream().write(3);
      process.getOutputStream().flush();
      process.getInputStream().transferTo(screen);

      assertThat(process.waitFor()).isEqualTo(130);
    } finally {
      process.destroyForcibly();
    }
    assertThat(screen.toString(UTF_8))
        .containsPattern("Importing +\\[#+\\.+] \\d+%")
        .containsPattern("tarn: stopped; .*\r\n$");
    assertThat(Folders.files(folder.resolve("t"))).isEmpty();
  }
}
