package dev.tarn;

import static dev.tarn.Samples.row;
import static dev.tarn.Samples.rows;
import static dev.tarn.testing.Fields.LONG;
import static dev.tarn.testing.Fields.field;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.tarn.testing.Folders;
import dev.tarn.testing.Jvms;
import dev.tarn.testing.S3Server;
import dev.tarn.testing.Threads;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Real processes that are killed, and real stores that go away or fill up. */
class CrashTest {
  private static final Map<String, String> LOCAL = Map.of();
  private static final IndexOptions INDEX = IndexOptions.of(IndexType.IVF_RQ);

  private final Session session = Samples.newSession();

  enum Work {
    INGEST,
    MERGE,
    INDEX,
    EDIT,
    CLEANUP
  }

  /**
   * Does one kind of work for ever, while another thread ingests. It prints each number that is
   * acknowledged.
   */
  public static final class Victim {
    private Victim() {}

    public static void main(String[] arguments) {
      int port = Integer.parseInt(arguments[2]);
      Table table =
          Tarn.open(
              arguments[1],
              TableOptions.of(port == 0 ? LOCAL : S3Server.options(port)).autoMerge(false));
      AtomicLong next = new AtomicLong(Long.parseLong(arguments[3]));
      Runnable ingest =
          () -> {
            long n = next.getAndIncrement();
            table.ingest(List.of(row(n)));
            System.out.println(n);
          };
      Thread.setDefaultUncaughtExceptionHandler(
          (thread, failure) -> {
            System.out.println("failed: " + failure);
            Runtime.getRuntime().halt(1);
          });
      new Thread(() -> Stream.generate(() -> ingest).forEach(Runnable::run)).start();
      Work work = Work.valueOf(arguments[0]);
      while (true) {
        ingest.run();
        if (work == Work.CLEANUP) {
          table.compact();
        }
        System.out.println("begun");
        switch (work) {
          case INGEST -> ingest.run();
          case MERGE -> table.mergeWal();
          case INDEX -> table.createIndex("vector", INDEX);
          case EDIT -> {
            long n = next.getAndIncrement();
            table.edit().expectAbsent(Samples.id(n)).put(row(n)).put(row(0)).commit();
            System.out.println(n);
          }
          case CLEANUP -> table.cleanup(Duration.ZERO);
        }
        System.out.println("ended");
      }
    }
  }

  @AfterEach
  void closeSession() {
    session.close();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aKilledProcessLosesNothingThatItAcknowledgedAndLeavesNothingForGood(
      boolean isOnS3, @TempDir Path folder) throws Exception {
    String uri = isOnS3 ? S3Server.newUri() : folder.toString();
    int port = isOnS3 ? S3Server.shared().port() : 0;
    Table table = Samples.create(session, uri, isOnS3 ? S3Server.options(port) : LOCAL, 500);
    Set<Long> acknowledged = new HashSet<>(LongStream.range(0, 500).boxed().toList());
    Random random = new Random(1);
    long first = 0;
    for (int round = 0; round < Integer.getInteger("kills", 2); round++) {
      for (Work work : Work.values()) {
        first += 100_000;
        acknowledged.addAll(
            kill(
                Jvms.command(Victim.class, work.name(), uri, port + "", first + "").start(),
                random.nextDouble()));
        assertHolds(table, acknowledged);
      }
    }
    // A generation that was cut short on a disk goes when its epoch ends.
    IntStream.range(0, isOnS3 ? 0 : 256).forEach(repeat -> table.ingest(List.of(row(0))));
    table.mergeWal();
    table.cleanup(Duration.ZERO);
    assertHolds(table, acknowledged);
    if (!isOnS3) {
      VerificationReport report = table.verify();
      assertThat(Folders.files(folder)).hasSize((int) (report.files() + report.versions()));
    }
  }

  /**
   * Watches how long one round of the work takes, and kills the process at that share of the next.
   */
  private static List<Long> kill(Process victim, double share) throws IOException {
    List<Long> acknowledged = new ArrayList<>();
    try (var lines = victim.inputReader(UTF_8)) {
      long begun = 0;
      long took = 0;
      int rounds = 0;
      for (String line; (line = lines.readLine()) != null; ) {
        if (line.equals("ended")) {
          took = System.nanoTime() - begun;
        } else if (!line.equals("begun")) {
          acknowledged.add(Long.valueOf(line));
        } else if (++rounds == 3) {
          LockSupport.parkNanos((long) (share * took));
          // Unlike the process's own method, this leaves its output to be read.
          victim.toHandle().destroyForcibly();
        } else {
          begun = System.nanoTime();
        }
      }
      assertThat(victim.onExit().join().exitValue()).isEqualTo(128 + 9);
    } finally {
      victim.destroyForcibly();
    }
    return acknowledged;
  }

  private static void assertHolds(Table table, Set<Long> acknowledged) {
    List<Row> rows = table.scan().rows().toList();
    assertThat(rows).allMatch(row -> row.equals(row(row.getLong("n"))));
    Set<Long> stored = rows.stream().map(row -> row.getLong("n")).collect(toSet());
    assertThat(stored).hasSameSizeAs(rows);
    assertThat(acknowledged).allMatch(stored::contains);
    assertThat(table.verify().problems()).isEmpty();
  }

  @Test
  void writersOutliveAServerThatIsKilledAndStartedAgain(@TempDir Path folder) {
    try (S3Server server = S3Server.start(folder);
        Session other = Samples.newSession()) {
      String uri = S3Server.newUri();
      List<Table> tables =
          List.of(
              Samples.create(session, uri, server.options(), 0), other.open(uri, server.options()));
      Set<Long> acknowledged = ConcurrentHashMap.newKeySet();
      Set<Long> refused = ConcurrentHashMap.newKeySet();
      AtomicLong next = new AtomicLong();
      AtomicBoolean isDone = new AtomicBoolean();
      Semaphore appended = new Semaphore(0);
      Threads.race(
          9,
          thread -> {
            if (thread == 0) {
              restartUnderLoad(server, appended, isDone);
            }
            while (!isDone.get()) {
              long n = next.getAndIncrement();
              try {
                if (thread > 2) {
                  tables.get(thread % 2).ingest(List.of(row(n)));
                } else {
                  tables.get(thread % 2).append(List.of(row(n)));
                  appended.release();
                }
                acknowledged.add(n);
              } catch (StorageException | CommitUnknownException failure) {
                if (thread <= 2 && failure instanceof StorageException) {
                  refused.add(n);
                }
              }
            }
          });

      assertHolds(tables.get(0), acknowledged);
      assertThat(tables.get(1).getAll(refused.stream().map(Samples::id).toList()))
          .allMatch(Optional::isEmpty);
    }
  }

  private static void restartUnderLoad(S3Server server, Semaphore appended, AtomicBoolean isDone) {
    try {
      for (int restarts = 0; restarts < 2; restarts++) {
        appended.acquireUninterruptibly(3);
        server.restart();
        appended.drainPermits();
      }
      appended.acquireUninterruptibly(3);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    } finally {
      isDone.set(true);
    }
  }

  /** Runs where its first argument is a file system of a few megabytes. */
  public static final class OnASmallDisk {
    private OnASmallDisk() {}

    public static void main(String[] folders) throws IOException {
      Path small = Path.of(folders[0]);
      Session session = Session.builder().autoMerge(false).spillDirectory(small).build();
      Table table = Samples.create(session, small.resolve("table").toString(), LOCAL, 10);
      table.ingest(rows(10, 12));
      Table roomy = Samples.create(session, folders[1], LOCAL, 100);
      List<Path> before = Folders.files(small);
      List<Row> large = List.of(Row.of(Map.of("id", "large", "image", new byte[8 << 20])));
      assertFull(() -> table.ingest(large));
      assertThat(Folders.files(small)).isEqualTo(before);

      Path filler = small.resolve("filler");
      assertThatThrownBy(() -> Files.write(filler, new byte[8 << 20]))
          .isInstanceOf(IOException.class);
      Stream.<Runnable>of(
              () -> table.ingest(rows(12, 13)),
              table::mergeWal,
              () -> table.append(rows(13, 14)),
              () -> table.addColumns(field("more", LONG)))
          .forEach(OnASmallDisk::assertFull);
      assertThatThrownBy(() -> roomy.createIndex("vector", INDEX))
          .isInstanceOf(StorageException.class)
          .hasMessageContainingAll("cannot spill to " + small, "No space left");
      assertThat(table.scan().rows()).containsExactlyElementsOf(rows(0, 12));

      Files.delete(filler);
      assertThat(Folders.files(small)).isEqualTo(before);
      table.append(rows(12, 14));
      roomy.createIndex("vector", INDEX);
      assertHolds(table, Set.copyOf(LongStream.range(0, 14).boxed().toList()));
      assertThat(roomy.verify().problems()).isEmpty();
      System.out.print("done");
    }

    private static void assertFull(Runnable write) {
      assertThatThrownBy(write::run)
          .isInstanceOf(StorageException.class)
          .hasMessageContaining("No space left");
    }
  }

  @Test
  void aFullDiskFailsWritesAndSpillsAndHarmsNothing(@TempDir Path small, @TempDir Path roomy)
      throws Exception {
    var command =
        Mounts.withTmpfs(
            small, "size=4m", Jvms.command(OnASmallDisk.class, small.toString(), roomy.toString()));

    assertThat(Jvms.output(command)).isEqualTo("done");
  }
}
