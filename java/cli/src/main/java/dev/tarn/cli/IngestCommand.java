package dev.tarn.cli;

import static java.util.stream.Collectors.joining;

import dev.tarn.CorruptDataException;
import dev.tarn.Freshness;
import dev.tarn.InvalidInputException;
import dev.tarn.JsonRows;
import dev.tarn.Lookup;
import dev.tarn.Row;
import dev.tarn.Source;
import dev.tarn.Table;
import dev.tarn.TableOptions;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import picocli.CommandLine.Command;

/**
 * One thread parses while the other writes all that has been parsed, so no row waits for more
 * input.
 */
@Command(
    name = "ingest",
    description = {
      "Write JSON lines from stdin to the WAL, and print each key once its row is durable.",
      "It stops at a bad line, with every line before it written.",
      "A row whose key is there already is dropped, with a note on stderr."
    },
    footer = "tarn ingest photos < rows.jsonl")
final class IngestCommand extends TableCommand {
  private static final int MAX_ROWS_AT_ONCE = 1024;

  private record Line(long number, Row row, Object key) {
    String keyText() {
      return Json.text(key);
    }
  }

  /** A stale read could report a key that has just been deleted. */
  @Override
  TableOptions options() {
    return super.options().freshness(Freshness.STRICT);
  }

  @Override
  void run(Table table) throws IOException, InterruptedException {
    String key = KeyText.column(table, uri);
    BlockingQueue<Line> parsed = new ArrayBlockingQueue<>(MAX_ROWS_AT_ONCE);
    FutureTask<Boolean> parsing =
        new FutureTask<>(
            () -> {
              try (JsonRows input = table.readJson(console().input)) {
                for (Row row = input.next(); row != null; row = input.next()) {
                  parsed.put(new Line(input.line(), row, KeyText.of(row, key, input.line())));
                }
              }
              return true;
            });
    Thread parser = new Thread(parsing, "tarn-parser");
    parser.setDaemon(true);
    parser.start();

    try {
      while (!parsing.isDone() || !parsed.isEmpty()) {
        Line first = parsed.poll(20, TimeUnit.MILLISECONDS);
        if (first != null) {
          List<Line> lines = new ArrayList<>(List.of(first));
          parsed.drainTo(lines, MAX_ROWS_AT_ONCE);
          ingest(table, lines);
        }
      }
      parsing.get();
    } catch (ExecutionException failure) {
      if (failure.getCause() instanceof IOException cause) {
        throw cause;
      } else if (failure.getCause() instanceof Error cause) {
        throw cause;
      }
      throw failure.getCause() instanceof RuntimeException cause
          ? cause
          : new IllegalStateException(failure);
    } finally {
      parser.interrupt();
    }
  }

  /** Halves a group that is refused, until the line at fault stands alone. */
  private void ingest(Table table, List<Line> lines) throws IOException {
    List<Line> dropped;
    try {
      dropped = write(table, lines);
    } catch (InvalidInputException refusal) {
      if (lines.size() == 1) {
        throw new InvalidInputException(
            "line " + lines.get(0).number() + ": " + refusal.getMessage());
      }
      ingest(table, lines.subList(0, lines.size() / 2));
      ingest(table, lines.subList(lines.size() / 2, lines.size()));
      return;
    }
    for (Line line : dropped) {
      String note = "line %s: the key %s is there already, so this row was dropped";
      console().complain(note.formatted(line.number(), line.keyText()));
    }
    String keys = lines.stream().map(line -> line.keyText() + "\n").collect(joining());
    console().text().append(keys).flush();
  }

  /**
   * Writes a row for each key, and returns the lines whose key had one already.
   *
   * <p>Where that row is pending, it is written again in place of the new one. The WAL might keep
   * either of two different rows, and with no write at all, one whose own ingest failed could still
   * vanish.
   */
  private List<Line> write(Table table, List<Line> lines) {
    Map<String, Row> known = Map.of();
    Map<String, Row> pending = Map.of();
    try {
      known = find(table.lookup().select(table.keyColumn().orElseThrow()), lines);
      pending = find(table.lookup().source(Source.WAL), among(known, lines));
    } catch (CorruptDataException damage) {
      // New rows are safe in the WAL, whatever else is damaged.
      console().complain("can't tell which keys are there already: " + damage.getMessage());
    }
    Map<String, Row> rows = new LinkedHashMap<>();
    List<Line> dropped = new ArrayList<>();
    for (Line line : lines) {
      String key = line.keyText();
      boolean isRepeat = rows.putIfAbsent(key, pending.getOrDefault(key, line.row())) != null;
      if (isRepeat || known.containsKey(key)) {
        dropped.add(line);
      }
    }
    table.ingest(rows.values());
    return dropped;
  }

  /** Returns the rows that the lookup has for the lines' keys, by the text of each key. */
  private static Map<String, Row> find(Lookup lookup, List<Line> lines) {
    Map<String, Row> found = new HashMap<>();
    if (!lines.isEmpty()) {
      List<Optional<Row>> rows = lookup.getAll(lines.stream().map(Line::key).toList());
      for (int at = 0; at < lines.size(); at++) {
        String key = lines.get(at).keyText();
        rows.get(at).ifPresent(row -> found.put(key, row));
      }
    }
    return found;
  }

  private static List<Line> among(Map<String, Row> keys, List<Line> lines) {
    return lines.stream().filter(line -> keys.containsKey(line.keyText())).toList();
  }
}
