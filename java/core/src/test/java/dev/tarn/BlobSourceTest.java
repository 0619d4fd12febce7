package dev.tarn;

import static dev.tarn.Samples.id;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Blobs that are given as streams and files. */
class BlobSourceTest {
  @TempDir Path folder;
  private final Table table = Samples.inMemory(0);

  private static Row with(int n, Object image) {
    return Row.of(Map.of("id", id(n), "image", image));
  }

  @Test
  void aStreamOrAFileIsStoredAsItsBytes() throws IOException {
    byte[] bytes = new byte[(3 << 20) + 5];
    new Random(1).nextBytes(bytes);
    Path file = Files.write(folder.resolve("image"), bytes);

    table.append(List.of(with(0, file), with(1, new ByteArrayInputStream(bytes)), with(2, bytes)));
    table.ingestAsync(List.of(with(3, file.toFile()))).join();
    table.append(List.of(with(4, new ByteArrayInputStream(new byte[0]))));

    for (int n = 0; n < 4; n++) {
      assertThat(table.get(id(n)).orElseThrow().getBytes("image")).isEqualTo(bytes);
    }
    assertThat(table.get(id(4)).orElseThrow().getBytes("image")).isEmpty();
  }

  @Test
  void oneThatIsMissingTooLargeOrForAnotherTypeChangesNothing() throws IOException {
    Path file = folder.resolve("image");
    assertThatThrownBy(() -> table.append(List.of(with(0, file))))
        .isInstanceOf(UncheckedIOException.class)
        .hasMessageContaining("image");
    Files.writeString(file, "text");
    assertThatThrownBy(() -> table.append(List.of(Row.of(Map.of("id", file)))))
        .isInstanceOf(SchemaMismatchException.class)
        .hasMessageContaining("a stream or a file");
    try (var sparse = new RandomAccessFile(file.toFile(), "rw")) {
      sparse.setLength(3L << 30);
    }
    assertThatThrownBy(() -> table.append(List.of(with(0, file))))
        .isInstanceOf(InvalidInputException.class)
        .hasMessageContaining("at most 1088 MiB");
    assertThat(table.count()).isZero();
  }
}
