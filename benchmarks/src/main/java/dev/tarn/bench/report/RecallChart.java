package dev.tarn.bench.report;

import static dev.tarn.bench.report.Chart.add;
import static java.util.stream.Collectors.joining;

import dev.tarn.bench.report.Figures.Figure;
import java.util.List;
import java.util.Locale;

/** Queries a second against recall: a panel for each data set, and a line for each library. */
public final class RecallChart {
  public static final String BENCHMARK = "RealVectors";
  public static final List<Integer> PROBES = List.of(5, 10, 20, 40);

  private static final List<String> COLOURS =
      List.of("#2a7f8e", "#c8553d", "#7a5195", "#8a8a2e", "#555555");
  private static final int PANEL_WIDTH = 400;
  private static final int BOTTOM = 280;
  private static final double LEAST_RECALL = 0.75;

  private RecallChart() {}

  static String of(List<Figure> all) {
    List<Figure> figures =
        all.stream().filter(figure -> figure.benchmark().equals(BENCHMARK)).toList();
    List<String> sets = Report.distinct(figures, figure -> figure.row().replaceAll(",.*", ""));
    var svg = new StringBuilder();
    add(
        svg,
        "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='330' font-family='sans-serif' font-size='12'>",
        PANEL_WIDTH * sets.size());
    add(svg, "<rect width='100%%' height='100%%' fill='white'/>");
    for (String set : sets) {
      add(svg, "<g transform='translate(%d)'>", PANEL_WIDTH * sets.indexOf(set));
      drawAxes(svg, set);
      List<String> rows =
          Report.distinct(figures, Figure::row).stream()
              .filter(row -> row.startsWith(set + ","))
              .toList();
      for (int line = 0; line < rows.size(); line++) {
        String row = rows.get(line);
        String colour = COLOURS.get(line % COLOURS.size());
        String points =
            PROBES.stream()
                .map(
                    probes ->
                        String.format(
                            Locale.ROOT,
                            "%.0f,%.0f",
                            x(value(figures, row, "recall at " + probes)),
                            y(value(figures, row, "rate at " + probes))))
                .collect(joining(" "));
        add(
            svg,
            "<polyline points='%s' fill='none' stroke='%s' stroke-width='2'/>",
            points,
            colour);
        add(
            svg,
            "<text x='%d' y='40' fill='%s'>%s</text>",
            60 + 60 * line,
            colour,
            row.replaceAll(".*, ", ""));
      }
      add(svg, "</g>");
    }
    return svg + "</svg>\n";
  }

  private static void drawAxes(StringBuilder svg, String set) {
    add(
        svg,
        "<text x='60' y='20' font-size='14'>%s: queries a second, at 5 to 40 probes</text>",
        set);
    for (int rate : new int[] {100, 300, 1000, 3000, 10_000, 30_000}) {
      add(
          svg,
          "<path d='M60 %.0fH380' stroke='#ddd'/><text x='54' y='%.0f' text-anchor='end'>%,d</text>",
          y(rate),
          y(rate) + 4,
          rate);
    }
    for (double recall : new double[] {0.8, 0.85, 0.9, 0.95, 1}) {
      add(
          svg,
          "<path d='M%.0f 50V%d' stroke='#ddd'/><text x='%.0f' y='%d' text-anchor='middle'>%.2f</text>",
          x(recall),
          BOTTOM,
          x(recall),
          BOTTOM + 16,
          recall);
    }
    add(svg, "<text x='220' y='%d' text-anchor='middle'>recall@10</text>", BOTTOM + 36);
  }

  private static double x(double recall) {
    return 60 + 320 * (recall - LEAST_RECALL) / (1 - LEAST_RECALL);
  }

  private static double y(double rate) {
    return BOTTOM - 90 * Math.log10(rate / 100);
  }

  private static double value(List<Figure> figures, String row, String column) {
    return figures.stream()
        .filter(figure -> figure.row().equals(row) && figure.column().equals(column))
        .findFirst()
        .orElseThrow()
        .value();
  }
}
