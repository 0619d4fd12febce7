package dev.tarn.bench.report;

import static java.util.stream.Collectors.joining;

import dev.tarn.bench.report.Figures.Figure;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.stream.Stream;

/** Turns a run's figures into Markdown tables and a chart. */
public final class Report {
  /** Tarn's row of a benchmark, against the best of the rows that match a pattern. */
  private record Comparison(
      String label, String meaning, String benchmark, String tarn, String peers) {}

  private static final List<Comparison> HEADLINES =
      List.of(
          new Comparison(
              "144 opens, cold session",
              "A service can open its table for each request, since threads share their requests.",
              "ConcurrentOpen",
              "tarn cold session, +0 ms",
              "lance (cold|as).*\\+0 ms"),
          new Comparison(
              "144 opens, cold session, +20 ms",
              "Over a network, each open still waits for one trip to find the newest version.",
              "ConcurrentOpen",
              "tarn cold session, +20 ms",
              "lance (cold|as).*\\+20 ms"),
          new Comparison(
              "144 opens of a snapshot",
              "Once one worker thread has opened a snapshot, the others send no request.",
              "ConcurrentOpen",
              "tarn snapshot, +0 ms",
              "lance.*\\+0 ms"),
          new Comparison(
              "Row by key, local",
              "The cost in CPU of a lookup, which bounds how many a core can serve.",
              "LocalGet",
              "tarn 1m",
              "lance.*"),
          new Comparison(
              "Row by key, S3",
              "Both need one trip, so the store sets the pace.",
              "S3Get",
              "tarn, +0 ms",
              "lance.*\\+0 ms"),
          new Comparison(
              "Ingest, +20 ms, one writer",
              "Durable small writes from 12 threads, which share one file.",
              "Ingest",
              "tarn, +20 ms",
              "lance (wal|wal tuned), \\+20 ms"),
          new Comparison(
              "Ingest, +20 ms, Lance in 12 shards",
              "Tarn is slower. It takes a second trip, to be sure that every reader will find the rows.",
              "Ingest",
              "tarn, +20 ms",
              "lance.*thread, \\+20 ms"),
          new Comparison(
              "The same with ingest_lease",
              "One trip, for a table whose writers trust the rates of their clocks.",
              "Ingest",
              "tarn with lease, +20 ms",
              "lance.*thread, \\+20 ms"),
          new Comparison(
              "Bulk write, 1M rows",
              "Loading a table from Arrow.",
              "Bulk.Write",
              "tarn, 1M rows",
              "lance, 1M rows"),
          new Comparison(
              "Full scan, 1M rows",
              "Reading a whole table into Arrow.",
              "Bulk.Scan",
              "tarn, 1M rows",
              "lance, 1M rows"));

  private final List<Figure> figures;

  public Report(List<Figure> figures) {
    this.figures = figures;
  }

  public String tables() {
    return distinct(figures, Figure::benchmark).stream()
        .map(name -> "\n" + name + "\n\n" + table(name))
        .collect(joining());
  }

  /**
   * Replaces what stands between each {@code <!-- NAME -->} of benchmarks.md and the next {@code
   * <!-- end -->}.
   */
  public void writeInto(Path docs) throws IOException {
    Path page = docs.resolve("benchmarks.md");
    String text = fill(Files.readString(page), "hardware", hardware() + "\n");
    for (String benchmark : distinct(figures, Figure::benchmark)) {
      text = fill(text, benchmark, table(benchmark));
    }
    Files.writeString(page, text);
    if (HEADLINES.stream().allMatch(headline -> has(headline.benchmark()))) {
      List<Chart.Bar> bars =
          HEADLINES.stream()
              .map(headline -> new Chart.Bar(headline.label(), ratio(headline)))
              .toList();
      Files.writeString(docs.resolve("performance.svg"), Chart.ofRatios(bars));
      Path summary = docs.resolve("performance.md");
      Files.writeString(summary, fill(Files.readString(summary), "ratios", ratios()));
    }
    if (has(RecallChart.BENCHMARK)) {
      Files.writeString(docs.resolve("recall.svg"), RecallChart.of(figures));
    }
  }

  private String ratios() {
    var table = new StringBuilder(line("", Stream.of("times as fast", "what it means")));
    table.append(line("---", Stream.of("---:", "---")));
    for (Comparison headline : HEADLINES) {
      table.append(line(headline.label(), Stream.of(rounded(ratio(headline)), headline.meaning())));
    }
    return table.toString();
  }

  private boolean has(String benchmark) {
    return figures.stream().anyMatch(figure -> figure.benchmark().equals(benchmark));
  }

  static String rounded(double value) {
    BigDecimal shown =
        value == Math.rint(value)
            ? BigDecimal.valueOf(value)
            : new BigDecimal(value, new MathContext(3));
    return String.format(
        Locale.ROOT, "%,." + Math.max(0, shown.stripTrailingZeros().scale()) + "f", shown);
  }

  private static String fill(String text, String name, String content) {
    return text.replaceAll(
        "(?s)(<!-- " + name + " -->\n).*?(<!-- end -->)",
        "$1" + Matcher.quoteReplacement(content) + "$2");
  }

  private String table(String benchmark) {
    List<Figure> own =
        figures.stream().filter(figure -> figure.benchmark().equals(benchmark)).toList();
    List<String> columns =
        distinct(own, Figure::column).stream()
            .sorted(Comparator.comparing(column -> !isScore(column)))
            .toList();
    var table =
        new StringBuilder(
            line("", columns.stream()) + line("---", columns.stream().map(column -> "---:")));
    for (String row : distinct(own, Figure::row)) {
      Function<String, String> cell =
          column ->
              own.stream()
                  .filter(figure -> figure.row().equals(row) && figure.column().equals(column))
                  .map(figure -> rounded(figure.value()))
                  .collect(joining());
      table.append(line(row, columns.stream().map(cell)));
    }
    return table.toString();
  }

  private double ratio(Comparison comparison) {
    List<Figure> scores =
        figures.stream()
            .filter(
                figure ->
                    figure.benchmark().equals(comparison.benchmark()) && isScore(figure.column()))
            .toList();
    Figure tarn =
        scores.stream()
            .filter(figure -> figure.row().equals(comparison.tarn()))
            .findFirst()
            .orElseThrow();
    return scores.stream()
        .filter(figure -> figure.row().matches(comparison.peers()))
        .mapToDouble(
            peer ->
                peer.column().equals(Figures.RATE)
                    ? tarn.value() / peer.value()
                    : peer.value() / tarn.value())
        .min()
        .orElseThrow();
  }

  private static boolean isScore(String column) {
    return column.equals(Figures.TIME) || column.equals(Figures.RATE);
  }

  private static String line(String first, Stream<String> rest) {
    return "| " + first + " | " + rest.collect(joining(" | ")) + " |\n";
  }

  static List<String> distinct(List<Figure> figures, Function<Figure, String> part) {
    return figures.stream().map(part).distinct().toList();
  }

  private static String hardware() throws IOException {
    String processor =
        Files.readAllLines(Path.of("/proc/cpuinfo")).stream()
            .filter(line -> line.startsWith("model name"))
            .map(line -> line.replaceAll(".*: ", ""))
            .findFirst()
            .orElse(System.getProperty("os.arch"));
    return "%d cores of %s, %s, Java %s."
        .formatted(
            Runtime.getRuntime().availableProcessors(),
            processor,
            System.getProperty("os.name"),
            Runtime.version().feature());
  }
}
