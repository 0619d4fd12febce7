package dev.tarn.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tarn.testing.Jvms;
import java.io.BufferedReader;
import java.io.IOException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ChangesTest extends Commands {
  @BeforeEach
  void createTable() throws IOException {
    outputOf("import URI " + file("a.csv", "id,views\n1,5\n2,0\n") + " --key id");
    outputOf("put URI {\"id\":1,\"views\":6}");
  }

  @Test
  void aRangeOfVersionsGivesOnlyItsChanges() {
    outputOf("remove URI 2");
    outputOf("put URI {\"id\":3}");

    assertThat(outputOf("changes URI --since 1 --until 3 --format csv"))
        .isEqualTo("id,views,_change,_version\n1,6,update,2\n2,,delete,3\n");
  }

  // A read of the pipe ignores an interrupt, so only another thread can time it out.
  @Test
  @Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void aFollowerPrintsEachChangeOnceAndEndsWhenItsReaderHasGone() throws Exception {
    Process follower = Jvms.command(Main.class, "changes", uri, "--since", "1", "--follow").start();
    try {
      try (BufferedReader lines = follower.inputReader(UTF_8)) {
        assertThat(lines.readLine())
            .isEqualTo("{\"id\":1,\"views\":6,\"_change\":\"update\",\"_version\":2}");
        outputOf("remove URI 2");
        assertThat(lines.readLine())
            .isEqualTo("{\"id\":2,\"views\":null,\"_change\":\"delete\",\"_version\":3}");
        outputOf("put URI {\"id\":3}");
        assertThat(lines.readLine())
            .isEqualTo("{\"id\":3,\"views\":null,\"_change\":\"insert\",\"_version\":4}");
      }
      outputOf("remove URI 3");
      assertThat(follower.waitFor()).isEqualTo(ExitCode.PIPE_CLOSED.number);
    } finally {
      follower.destroyForcibly();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"--until 2", "--format csv"})
  void followingRefusesWhatNeedsAnEnd(String option) {
    Outcome outcome = run("changes URI --follow " + option);

    assertThat(outcome.exitCode()).isEqualTo(2);
    assertThat(outcome.errors()).contains("--follow prints JSON lines without end");
  }
}
