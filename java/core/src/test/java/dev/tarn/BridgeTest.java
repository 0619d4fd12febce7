package dev.tarn;

import static dev.tarn.Samples.id;
import static dev.tarn.Samples.rows;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tarn.testing.Jvms;
import dev.tarn.testing.Threads;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.arrow.memory.RootAllocator;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BridgeTest {
  private static final AtomicLong NEXT_ROW = new AtomicLong(1000);

  private static List<Row> newRow() {
    return List.of(Samples.row(NEXT_ROW.incrementAndGet()));
  }

  private static List<Consumer<Table>> everyCall() {
    return List.of(
        Table::version,
        Table::schema,
        Table::keyColumn,
        Table::info,
        Table::files,
        Table::tags,
        Table::snapshot,
        Table::count,
        Table::mergeWal,
        table -> table.get(id(1)),
        table -> table.getAsync(id(1)).join(),
        table -> table.take(new long[] {1}),
        table -> table.openBlob(id(1), "image").orElseThrow().read(0, 1),
        table -> table.scan().rows().forEach(row -> {}),
        table -> table.search("vector", new float[2]).rows(),
        table -> table.ingest(newRow()),
        table -> table.append(newRow()),
        table -> table.overwrite(Input.rows(rows(0, 5))),
        table -> table.createIndex("vector", IndexOptions.of(IndexType.IVF_RQ)),
        table ->
            table.buildIndexSegment(
                table.trainIndex("vector", IndexOptions.of(IndexType.IVF_SQ)), 0, 1),
        table -> table.createTag(UUID.randomUUID().toString()),
        table -> table.restoreTag("first"),
        table -> table.restoreVersion(1),
        table -> table.copyTo("memory://" + UUID.randomUUID()),
        BridgeTest::readAsArrow);
  }

  private static void readAsArrow(Table table) {
    try (var allocator = new RootAllocator();
        var reader = table.scan().toArrow(allocator)) {
      assertThat(reader.loadNextBatch()).isTrue();
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  /**
   * Calls until the call fails, while another thread closes. It must fail for that reason alone.
   */
  private static void raceWithClose(Runnable call, Runnable close) {
    AtomicLong calls = new AtomicLong();
    Threads.race(
        2,
        thread -> {
          if (thread == 0) {
            while (calls.get() < 2) {
              Thread.onSpinWait();
            }
            close.run();
            return;
          }
          try {
            while (true) {
              calls.incrementAndGet();
              call.run();
            }
          } catch (RuntimeException failure) {
            calls.set(2);
            assertThat(failure instanceof CompletionException ? failure.getCause() : failure)
                .isInstanceOf(ClosedException.class);
          }
        });
  }

  @Test
  void closingATableOrItsSessionDuringAnyCallGivesAnException() {
    for (Consumer<Table> call : everyCall()) {
      for (int round = 0; round < 6; round++) {
        Session session = Samples.newSession();
        Table table = Samples.create(session, "memory://table", Map.of(), 5);
        table.createTag("first");
        Runnable closeBoth =
            () -> {
              session.close();
              table.close();
            };
        raceWithClose(() -> call.accept(table), round % 2 == 0 ? table::close : closeBoth);
        session.close();
      }
    }
  }

  @Test
  void closingABlobOrASessionDuringItsOwnCallsGivesAnException() {
    for (int round = 0; round < 20; round++) {
      Blob blob = Samples.inMemory(2).openBlob(id(1), "image").orElseThrow();
      raceWithClose(() -> blob.read(0, 2), blob::close);
      Session session = Samples.newSession();
      raceWithClose(
          () -> {
            String uri = "memory://" + UUID.randomUUID();
            session.create(uri, Input.empty(Samples.SCHEMA), "id", TableOptions.defaults()).close();
            session.setAutoMerge(false);
            session.stats();
            session.open(uri).close();
          },
          session::close);
    }
  }

  @Test
  void aScanOutlivesItsTableAndNotItsOwnClose() {
    Table table = Samples.inMemory(3);
    Stream<Row> kept = table.scan().rows();
    Stream<Row> closed = table.scan().rows();
    var rows = closed.iterator();
    table.close();
    closed.close();

    assertThat(kept).containsExactlyElementsOf(rows(0, 3));
    assertThatThrownBy(rows::hasNext)
        .isInstanceOf(ClosedException.class)
        .hasMessage("the scan is closed");
  }

  /** Leaves everything open, with a background merge and a future under way. */
  public static final class CarelessProgram {
    private CarelessProgram() {}

    public static void main(String[] arguments) {
      Table table = Tarn.create(arguments[0], Samples.SCHEMA, "id");
      table.append(rows(0, 100));
      table.createIndex("vector", IndexOptions.of(IndexType.IVF_RQ));
      table.ingestAsync(rows(100, 101)).join();
      var unused = table.getAsync(id(1));
      System.out.print(table.search("vector", new float[] {100, 1}).rows().get(0).getString("id"));
    }
  }

  @Test
  void aJvmWithoutFlagsExitsByItselfAndLeavesNoLibraryBehind(
      @TempDir Path table, @TempDir Path temporary) throws Exception {
    var command = Jvms.command(CarelessProgram.class, table.toString());
    command.command().addAll(1, List.of("-Xcheck:jni", "-Djava.io.tmpdir=" + temporary));
    Process child = command.start();
    try {
      assertThat(child.waitFor()).isZero();
      assertThat(new String(child.getInputStream().readAllBytes(), UTF_8)).isEqualTo(id(100));
      assertThat(temporary).isEmptyDirectory();
    } finally {
      child.destroyForcibly();
    }
  }

  @Test
  void aSecondClassLoaderGetsASessionOfItsOwn(@TempDir Path folder) throws Exception {
    Samples.create(Session.global(), folder.toString(), Map.of(), 3).close();
    List<URL> classPath = new ArrayList<>();
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      classPath.add(Path.of(entry).toUri().toURL());
    }
    try (var loader =
        new URLClassLoader(classPath.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
      Object table =
          loader
              .loadClass("dev.tarn.Tarn")
              .getMethod("open", String.class)
              .invoke(null, folder.toString());
      Object session = loader.loadClass("dev.tarn.Session").getMethod("global").invoke(null);

      assertThat(table.getClass().getMethod("count").invoke(table)).isEqualTo(3L);
      assertThat(session.getClass().getMethod("stats").invoke(session).toString())
          .contains("stores.built=1, stores.hits=0");
    }
  }
}
