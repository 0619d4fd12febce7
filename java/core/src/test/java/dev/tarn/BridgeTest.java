package dev.tarn;

import static dev.tarn.Samples.id;
import static dev.tarn.Samples.row;
import static dev.tarn.Samples.rows;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tarn.testing.Jvms;
import dev.tarn.testing.S3Server;
import dev.tarn.testing.Threads;
import java.io.File;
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
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.Schema;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class BridgeTest {
  private static List<Consumer<Table>> everyCall() {
    List<Consumer<Table>> calls = new ArrayList<>(EveryCall.byName().values());
    calls.addAll(
        List.of(
            Table::version,
            Table::schema,
            Table::keyColumn,
            table -> table.getAsync(id(1)).join()));
    return calls;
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
      for (int round = 0; round < 4; round++) {
        Session session = Samples.newSession();
        Table table = EveryCall.prepare(session, "memory://table", Map.of());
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

    assertThat(Jvms.output(command)).isEqualTo(id(100));
    assertThat(temporary).isEmptyDirectory();
  }

  /** Makes every call, and prints nothing. */
  public static final class ThoroughProgram {
    private ThoroughProgram() {}

    public static void main(String[] arguments) {
      for (Consumer<Table> call : everyCall()) {
        call.accept(EveryCall.prepare(Session.global(), "memory://" + UUID.randomUUID(), Map.of()));
      }
    }
  }

  @Test
  void theJvmsChecksOfJniFindNothingToWarnOf() throws Exception {
    var command = Jvms.command(ThoroughProgram.class);
    command
        .command()
        .addAll(1, List.of("-Xcheck:jni", "--add-opens=java.base/java.nio=ALL-UNNAMED"));

    // Arrow's own JNI code is warned of, by the name of its Java class.
    assertThat(Jvms.output(command).split("(?m)^(?=WARNING)"))
        .allMatch(warning -> warning.isEmpty() || warning.contains("at org.apache.arrow.c.jni."));
  }

  @Test
  void aPanicIsAnExceptionWithItsMessage() {
    Table table = Samples.inMemory(1);
    Call<Bridge.Done> panic = Bridge.panic("on purpose");
    try (Handle none = new Handle(0, 0, null)) {
      assertThatThrownBy(() -> none.call(panic))
          .isExactlyInstanceOf(TarnException.class)
          .hasMessage("a bug in Tarn: on purpose");
      assertThatThrownBy(none.start(panic)::join).hasRootCauseMessage("a bug in Tarn: on purpose");
    }
    assertThat(table.getAsync(id(0)).join()).contains(row(0));
  }

  @Test
  void hundredsOfThreadsShareOneTable(@TempDir Path folder) {
    Table table = Samples.create(Session.global(), folder.toString(), Map.of("fsync", "false"), 0);
    Threads.race(256, thread -> readAndWrite(table, thread));

    assertThat(table.scan().rows()).containsExactlyInAnyOrderElementsOf(rows(0, 256));
    assertThat(table.verify().problems()).isEmpty();
  }

  static void readAndWrite(Table table, int number) {
    if (number % 16 == 0) {
      table.append(List.of(row(number)));
    } else {
      table.ingest(List.of(row(number)));
    }
    assertThat(table.get(id(number))).contains(row(number));
    assertThat(table.search("vector", new float[] {number, 1}).limit(1).rows().get(0).getLong("n"))
        .isEqualTo(number);
  }

  @Test
  void handlesThatAreNeverClosedAreFreedByTheCollector() {
    Samples.inMemory(1).close();
    LongSupplier open = () -> Session.global().stats().gauges().get("handles.open");
    List<Object> abandoned = new ArrayList<>();
    for (int round = 0; round < 50; round++) {
      Session session = Samples.newSession();
      Table table = Samples.create(session, "memory://table", Map.of(), 2);
      abandoned.addAll(
          List.of(
              session,
              table,
              table.scan().rows(),
              table.openBlob(id(0), "image"),
              table.writer(),
              table.startIndex("vector", IndexOptions.of(IndexType.IVF_FLAT))));
    }
    long most = open.getAsLong();
    assertThat(most).isGreaterThanOrEqualTo(abandoned.size());
    abandoned.clear();

    // The test's time limit ends this if they are never freed.
    while (open.getAsLong() > most - 300) {
      System.gc();
    }
  }

  @Test
  void anErrorInACallersCodeReachesThatCallerAndHarmsNothing() {
    Table table = Samples.inMemory(1);
    try (var allocator = new RootAllocator()) {
      ArrowReader reader =
          new ArrowReader(allocator) {
            @Override
            public boolean loadNextBatch() {
              throw new StackOverflowError("in the reader");
            }

            @Override
            public long bytesRead() {
              return 0;
            }

            @Override
            protected void closeReadSource() {
              throw new IllegalStateException("in its close");
            }

            @Override
            protected Schema readSchema() {
              return Samples.SCHEMA;
            }
          };
      assertThatThrownBy(() -> table.append(Input.arrow(reader, allocator)))
          .isExactlyInstanceOf(StackOverflowError.class)
          .hasMessage("in the reader");
    }
    var failed =
        table
            .getAsync(id(0))
            .thenRun(
                () -> {
                  throw new AssertionError("in the callback");
                });
    assertThatThrownBy(failed::join).hasRootCauseMessage("in the callback");
    TableOptions broken =
        TableOptions.of(S3Server.shared().options())
            .credentials(
                () -> {
                  throw new AssertionError("in the provider");
                });
    assertThatThrownBy(() -> Tarn.open(S3Server.newUri(), broken))
        .isInstanceOf(PermissionDeniedException.class)
        .hasMessageContaining("in the provider");

    assertThat(table.getAsync(id(0)).join()).contains(row(0));
    assertThat(table.version()).isEqualTo(1);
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
