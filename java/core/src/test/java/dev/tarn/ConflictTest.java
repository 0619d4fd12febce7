package dev.tarn;

import static dev.tarn.Samples.id;
import static dev.tarn.Samples.row;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.tarn.testing.Jvms;
import dev.tarn.testing.S3Front;
import dev.tarn.testing.S3Front.Fate;
import dev.tarn.testing.S3Server;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Holds the manual's table of conflicts. */
class ConflictTest extends OnS3 {
  private static final List<Operation> ALL = List.of(Operation.values());

  private static Process rival;
  private static PrintWriter orders;
  private static BufferedReader answers;

  /** A call whose first manifest is on its way, and stays there until it is let go. */
  private record Held(CompletableFuture<Void> gate, CompletableFuture<Throwable> failure) {
    static Held start(S3Front front, Runnable call) {
      var arrival = new CompletableFuture<Void>();
      var gate = new CompletableFuture<Void>();
      front.setRule(
          (method, target) -> {
            if (method.equals("PUT") && target.contains("/versions/") && arrival.complete(null)) {
              gate.join();
            }
            return Fate.PASS;
          });
      var failure =
          CompletableFuture.supplyAsync(
              () -> catchThrowable(call::run), task -> new Thread(task).start());
      CompletableFuture.anyOf(arrival, failure).join();
      assertThat(failure).isNotDone();
      return new Held(gate, failure);
    }

    Throwable finish() {
      gate.complete(null);
      return failure.join();
    }
  }

  @BeforeAll
  static void startRival() throws IOException {
    assumeTrue(S3Server.shared().hasAtomicCreate(), "this S3 server has no atomic create");
    rival = Jvms.command(Operation.class, S3Server.shared().port() + "").start();
    orders = new PrintWriter(rival.outputWriter(UTF_8), true);
    answers = rival.inputReader(UTF_8);
  }

  @AfterAll
  static void endRival() {
    if (rival != null) {
      rival.destroyForcibly();
    }
  }

  /**
   * The manual's cells for what becomes of {@code ours}. Its rows and columns are in the order of
   * the enum.
   */
  private static List<String> documented(Operation ours) throws IOException {
    List<String> rows =
        Files.readAllLines(Path.of("../../docs/changes.md")).stream()
            .dropWhile(line -> !line.startsWith("| Yours"))
            .skip(2)
            .toList();
    return Arrays.stream(rows.get(ALL.indexOf(ours)).split("\\|"))
        .skip(2)
        .map(String::strip)
        .toList();
  }

  private Object content(String uri, Map<String, String> storage) {
    try (Table table = otherSession.open(uri, storage)) {
      assertThat(table.verify().problems()).isEmpty();
      return List.of(
          new HashSet<>(table.scan().rows().map(Row::toString).toList()),
          table.schema(),
          new HashSet<>(table.tags().keySet()),
          table.info().indexes().size());
    } catch (TableNotFoundException dropped) {
      return "dropped";
    }
  }

  /** What the operations give one after the other, or null if one fails. The second may be null. */
  private Object serially(Operation first, long firstWriter, Operation second, long secondWriter) {
    String uri = "memory://" + UUID.randomUUID();
    Operation.prepare(otherSession, uri, Map.of());
    first.run(otherSession, uri, Map.of(), firstWriter);
    Runnable then =
        () ->
            Stream.ofNullable(second)
                .forEach(it -> it.run(otherSession, uri, Map.of(), secondWriter));
    return catchThrowable(then::run) == null ? content(uri, Map.of()) : null;
  }

  @ParameterizedTest
  @EnumSource
  void whatAnotherProcessOvertakesEndsAsInSomeOrderOrFailsWhole(Operation ours) throws IOException {
    List<String> cells = documented(ours);
    for (Operation theirs : ALL) {
      String uri = S3Server.newUri();
      Operation.prepare(otherSession, uri, server.options());

      Held held = Held.start(front, () -> ours.run(session, uri, front.options(), 1));
      orders.println(theirs + " " + uri);
      assertThat(answers.readLine()).isEqualTo("done");
      Throwable failure = held.finish();

      String pair = ours + " overtaken by " + theirs;
      Object content = content(uri, server.options());
      if (theirs != Operation.DROP && cells.get(ALL.indexOf(theirs)).isEmpty()) {
        assertThat(failure).as(pair).isNull();
        assertThat(content)
            .as(pair)
            .isIn(serially(theirs, 2, ours, 1), serially(ours, 1, theirs, 2));
      } else {
        assertThat(failure)
            .as(pair)
            .isInstanceOf(
                theirs == Operation.DROP ? TableNotFoundException.class : ConflictException.class);
        assertThat(content).as(pair).isEqualTo(serially(theirs, 2, null, 0));
      }
    }
  }

  @Test
  void aMergeNeverDropsAPendingRowThatADeleteHasUncovered() throws IOException {
    Table table = createElsewhere(2);
    Row again = Row.of(Map.of("id", id(1), "n", 50L));
    try (var secondFront = new S3Front(server.port())) {
      Held delete = Held.start(front, () -> open().deleteKeys(List.of(id(1))));
      table.ingest(List.of(again));
      Held merge =
          Held.start(secondFront, () -> session.open(uri, secondFront.options()).mergeWal());

      assertThat(delete.finish()).isNull();
      assertThat(open().get(id(1)).orElseThrow().getLong("n")).isEqualTo(50);
      assertThat(merge.finish()).isNull();
    }
    assertThat(open().get(id(1), Source.BASE).orElseThrow().getLong("n")).isEqualTo(50);
  }

  @Test
  void aMergeInsertOfPlainRowsStartsAgainIfAnotherWriterAddsItsKey() {
    Table other = createElsewhere(3);
    Input rows =
        Input.rows(List.of(Row.of(Map.of("id", id(1), "n", 10)), Row.of(Map.of("id", id(5)))));

    Held apart = Held.start(front, () -> open().upsert(rows));
    other.upsert(List.of(row(2), row(6)));
    assertThat(apart.finish()).isNull();

    Held sameNewKey = Held.start(front, () -> open().upsert(List.of(Row.of(Map.of("id", id(7))))));
    other.append(List.of(row(7)));
    assertThat(sameNewKey.finish()).isNull();
    assertThat(other.getAll(List.of(id(1), id(7))))
        .map(row -> row.orElseThrow().getLong("n"))
        .containsExactly(10L, 7L);
  }

  @Test
  void anIndexBuildFailsIfItsColumnIsDropped() {
    Table other = createElsewhere(3);
    Held build =
        Held.start(front, () -> open().createIndex("vector", IndexOptions.of(IndexType.IVF_FLAT)));
    other.dropColumns("vector");

    assertThat(build.finish())
        .isInstanceOf(ConflictException.class)
        .hasMessageContaining("dropped");
  }
}
