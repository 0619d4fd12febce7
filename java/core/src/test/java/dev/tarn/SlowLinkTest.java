package dev.tarn;

import static dev.tarn.Samples.id;
import static dev.tarn.Samples.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tarn.testing.S3Front.Fate;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A transfer may take many stall timeouts, as long as it moves. */
class SlowLinkTest extends OnS3 {
  private final CompletableFuture<Fate> never = new CompletableFuture<>();

  @AfterEach
  void release() {
    never.complete(Fate.REFUSED);
  }

  @ParameterizedTest
  @ValueSource(strings = {"object_store", "opendal"})
  void aSlowUploadAndASlowDownloadSucceed(String library) {
    createElsewhere(0);
    Table table = session.open(uri, options("library", library, "stall_timeout", "1s"));
    Row large = withBlob(24 << 20);
    front.setBitsPerSecond(50_000_000);

    table.append(List.of(large));

    assertThat(table.getBlob(id(0), "image").orElseThrow()).isEqualTo(large.get("image"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"object_store", "opendal"})
  void aCopyMayBeSilentForLongerThanOtherRequests(String library) {
    createElsewhere(5);
    TableOptions options = options("library", library, "stall_timeout", "1s");
    front.setCopyTime(Duration.ofSeconds(2));

    session.open(uri, options).copyTo(uri + "-copy");

    assertThat(session.open(uri + "-copy", options).count()).isEqualTo(5);
  }

  @ParameterizedTest
  @CsvSource({"object_store, 10", "object_store, 24000000", "opendal, 24000000"})
  void aStalledUploadEnds(String library, int bytes) {
    Table other = createElsewhere(0);
    Table table = session.open(uri, impatient(library));
    stallFragments();

    assertThatThrownBy(() -> table.append(List.of(withBlob(bytes))))
        .isInstanceOf(StorageException.class)
        .hasMessageContaining("the option \"stall_timeout\"");

    assertThat(other.count()).isZero();
  }

  @Test
  void aStalledReadOrCopyEnds() {
    createElsewhere(5);
    Table table = session.open(uri, impatient("object_store"));
    stallFragments();

    assertThatThrownBy(() -> table.get(id(1))).hasMessageContaining("\"stall_timeout\"");
    assertThatThrownBy(() -> table.copyTo(uri + "-copy")).hasMessageContaining("\"stall_timeout\"");
  }

  @Test
  void theOptionTimeoutLimitsAWholeRequestThoughItMoves() {
    Table other = createElsewhere(0);
    other.append(List.of(withBlob(4 << 20)));
    Table table = session.open(uri, options("timeout", "1s", "retry_timeout", "1s"));
    table.append(rows(1, 2));
    front.setBitsPerSecond(1_000_000);

    assertThatThrownBy(() -> table.getBlob(id(0), "image"))
        .isInstanceOf(StorageException.class)
        .hasMessageContaining("the option \"timeout\"");
  }

  /** The deadline leaves room to retry a request that only a busy machine has made late. */
  private TableOptions impatient(String library) {
    return options("library", library, "stall_timeout", "400ms", "retry_timeout", "1500ms");
  }

  private void stallFragments() {
    front.setRule(
        (method, target) ->
            target.contains(".parquet") && !method.equals("DELETE") ? never.join() : Fate.PASS);
  }
}
