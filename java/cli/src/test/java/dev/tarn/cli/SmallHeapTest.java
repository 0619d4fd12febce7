package dev.tarn.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.tarn.testing.Jvms;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class SmallHeapTest extends Commands {
  private static ProcessBuilder inSmallHeap(String... arguments) {
    ProcessBuilder command = Jvms.command(Main.class, arguments);
    command.command().addAll(1, List.of("-Xmx16m", "-XX:+UseSerialGC"));
    return command;
  }

  @Test
  void everyExportStreamsMoreThanTheHeapHolds() throws Exception {
    outputOf(
        "import URI "
            + parquet(
                "select id, string_agg(md5(id || '-' || n), '') as text from range(6000) a(id), range(100) b(n) group by id"));
    // Few stored bytes make many of these rows, so one batch of them would fill the heap.
    outputOf("import URI-narrow " + parquet("select {'flag': true} as s from range(200000)"));

    for (String extension : List.of("parquet", "arrow", "csv", "jsonl")) {
      Path file = folder.resolve("out." + extension);
      Jvms.output(inSmallHeap("scan", uri, "--output", file.toString()));
      assertThat(file.toFile()).size().isGreaterThan(16 << 20);
    }
    assertThat(outputOf("import URI-again " + folder.resolve("out.parquet")))
        .contains("\"rows\":6000");
    assertThat(Jvms.output(inSmallHeap("scan", uri + "-narrow"))).hasLineCount(200_000);
  }

  @Test
  void aRowThatIsLargerThanTheHeapIsAnOutOfMemoryError() throws Exception {
    outputOf("import URI " + parquet("select repeat('x', 20000000) as text"));
    Path errors = folder.resolve("errors");

    Process scan = inSmallHeap("scan", uri).redirectError(errors.toFile()).start();

    assertThat(scan.waitFor()).isEqualTo(ExitCode.BUG.number);
    assertThat(errors).content().contains("tarn: java.lang.OutOfMemoryError");
  }
}
