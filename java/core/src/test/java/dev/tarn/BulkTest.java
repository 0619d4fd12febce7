package dev.tarn;

import static dev.tarn.Samples.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.arrow.c.ArrowArrayStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.ArrowStreamReader;
import org.apache.arrow.vector.types.pojo.Schema;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Arrow streams, Parquet files and blobs. */
class BulkTest {
  private final BufferAllocator allocator = new RootAllocator();

  @AfterEach
  void noArrowMemoryLeaks() {
    allocator.close();
  }

  @Test
  void aScanCanBeWrittenToAnotherTableAsAReaderOrAsAnAddress() {
    Table source = Samples.inMemory(70_000);
    source.ingest(rows(70_000, 70_002));
    Table target = Samples.inMemory(0);

    target.append(Input.arrow(source.scan().source(Source.BASE).toArrow(allocator), allocator));
    try (ArrowArrayStream stream = ArrowArrayStream.allocateNew(allocator)) {
      source.scan().source(Source.WAL).select("n", "id").exportTo(stream.memoryAddress());
      target.append(Input.arrowStream(stream.memoryAddress()));
    }

    assertThat(target.scan().limit(70_000).rows().toList()).isEqualTo(rows(0, 70_000));
    assertThat(target.take(new long[] {70_001}, "n", "image"))
        .containsExactly(Row.builder().set("n", 70_001L).set("image", null).build());
    assertThat(target.schema()).isEqualTo(Samples.SCHEMA);
  }

  @Test
  void aWriteThatFailsReleasesItsReaderAndChangesNothing() {
    Table table = Samples.inMemory(5);
    ArrowReader failing =
        new ArrowReader(allocator) {
          @Override
          public boolean loadNextBatch() throws IOException {
            throw new IOException("the disk is gone");
          }

          @Override
          public long bytesRead() {
            return 0;
          }

          @Override
          protected void closeReadSource() {}

          @Override
          protected Schema readSchema() {
            return Samples.SCHEMA;
          }
        };

    assertThatThrownBy(() -> table.overwrite(Input.arrow(failing, allocator)))
        .isInstanceOf(InvalidInputException.class)
        .hasMessageContaining("the disk is gone")
        .cause()
        .isInstanceOf(IOException.class);
    assertThatThrownBy(() -> table.append(Input.arrow(table.scan().toArrow(allocator), allocator)))
        .isInstanceOf(DuplicateKeyException.class);
    assertThatThrownBy(
            () -> table.append(Input.arrow(table.scan().select("n").toArrow(allocator), allocator)))
        .isInstanceOf(SchemaMismatchException.class);
    assertThat(table.count()).isEqualTo(5);
    ArrowReader unread = table.scan().toArrow(allocator);
    table.close();
    assertThatThrownBy(() -> table.append(Input.arrow(unread, allocator)))
        .isInstanceOf(ClosedException.class);
  }

  @Test
  void whatAReaderOrAStreamThrowsComesThroughAsItself() {
    Table table = Samples.inMemory(5);
    List<Runnable> failures =
        List.of(
            () -> {
              throw new ArithmeticException("mine");
            },
            () -> {
              throw new OutOfMemoryError("mine");
            });
    for (Runnable failure : failures) {
      InputStream input =
          new InputStream() {
            @Override
            public int read(byte[] bytes, int offset, int length) {
              return read();
            }

            @Override
            public int read() {
              failure.run();
              return -1;
            }
          };
      OutputStream output =
          new OutputStream() {
            @Override
            public void write(int next) {
              failure.run();
            }
          };
      List<ThrowingCallable> calls =
          List.of(
              () -> table.append(Input.arrow(new ArrowStreamReader(input, allocator), allocator)),
              () -> table.append(Input.stream(input, FileOptions.defaults())),
              () -> table.readJson(input).next(),
              () -> table.scan().writeParquet(output),
              () -> table.scan().writeArrow(output));
      for (ThrowingCallable call : calls) {
        assertThatThrownBy(call)
            .isExactlyInstanceOf(catchThrowable(failure::run).getClass())
            .hasMessage("mine");
      }
    }
    assertThat(table.count()).isEqualTo(5);
  }

  @Test
  void aScanThatMeetsDamageKeepsFailing(@TempDir Path folder) throws IOException {
    Table table = Samples.create(Samples.newSession(), folder.toString(), Map.of(), 10);
    table.append(rows(10, 20));
    Path first = Path.of(table.files().get(0).uri());
    byte[] bytes = Files.readAllBytes(first);
    bytes[40] ^= 1;
    Files.write(first, bytes);

    try (ArrowReader reader = table.scan().toArrow(allocator)) {
      assertThatThrownBy(reader::loadNextBatch)
          .isInstanceOf(CorruptDataException.class)
          .hasMessageContaining(first.getFileName().toString());
      assertThatThrownBy(reader::loadNextBatch).isInstanceOf(CorruptDataException.class);
    }
  }

  @Test
  void duckDbReadsTheFiles(@TempDir Path folder) throws Exception {
    String file =
        Samples.create(Session.global(), folder.toString(), Map.of(), 3000).files().get(0).uri();
    String query =
        "select count(distinct id), sum(n), sum(octet_length(image)), sum(list_sum(vector)) from '"
            + file
            + "'";

    try (var duckDb = DriverManager.getConnection("jdbc:duckdb:");
        var result = duckDb.createStatement().executeQuery(query)) {
      result.next();
      assertThat(
              List.of(result.getLong(1), result.getLong(2), result.getLong(3), result.getLong(4)))
          .containsExactly(3000L, 4_498_500L, 6000L, 4_501_500L);
    }
  }

  @Test
  void aBlobIsAChannelThatFetchesOnlyWhatIsRead() throws IOException {
    byte[] bytes = new byte[5_000_000];
    new Random(1).nextBytes(bytes);
    Session session = Samples.newSession();
    Table table = Samples.create(session, "memory://blobs", Map.of(), 1);
    table.append(
        List.of(Row.of(Map.of("id", "large", "image", bytes)), Row.of(Map.of("id", "none"))));

    try (Blob blob = table.openBlob("large", "image").orElseThrow()) {
      ByteBuffer end = ByteBuffer.allocate(10);
      assertThat(blob.position(bytes.length - 4).read(end)).isEqualTo(4);
      assertThat(blob.read(end)).isEqualTo(-1);
      assertThat(blob.read(1_000_000, 3))
          .isEqualTo(Arrays.copyOfRange(bytes, 1_000_000, 1_000_003));
      assertThat(session.stats().counters().get("store.read.bytes")).isLessThan(250_000);
      assertThat(Channels.newInputStream(blob.position(0)).readAllBytes()).isEqualTo(bytes);
    }
    assertThat(table.getBlob("large", "image")).contains(bytes);
    assertThat(table.getBlob("none", "image")).isEmpty();
    assertThat(table.openBlob("missing", "image")).isEmpty();
  }
}
