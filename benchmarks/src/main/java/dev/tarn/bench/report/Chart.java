package dev.tarn.bench.report;

import java.util.List;
import java.util.Locale;

/** Bars on a logarithmic axis, which grow from 1 to the right where Tarn is faster. */
final class Chart {
  private static final int ROW_HEIGHT = 26;
  private static final int TOP = 50;
  private static final int ONE_AT = 380;
  private static final int DECADE_WIDTH = 120;

  record Bar(String label, double ratio) {}

  private Chart() {}

  static String ofRatios(List<Bar> bars) {
    int bottom = TOP + ROW_HEIGHT * bars.size();
    var svg = new StringBuilder();
    add(
        svg,
        "<svg xmlns='http://www.w3.org/2000/svg' width='800' height='%d' font-family='sans-serif' font-size='13'>",
        bottom + 30);
    add(svg, "<rect width='100%%' height='100%%' fill='white'/>");
    add(
        svg,
        "<text x='10' y='24' font-size='15'>Tarn's speed as a multiple of Lance's at its best</text>");
    for (int decade = -1; decade <= 3; decade++) {
      int x = ONE_AT + decade * DECADE_WIDTH;
      add(
          svg,
          "<path d='M%d %dV%d' stroke='%s'/>",
          x,
          TOP - 6,
          bottom,
          decade == 0 ? "black" : "#ddd");
      add(
          svg,
          "<text x='%d' y='%d' text-anchor='middle'>%sx</text>",
          x,
          bottom + 18,
          Report.rounded(Math.pow(10, decade)));
    }
    for (int row = 0; row < bars.size(); row++) {
      Bar bar = bars.get(row);
      int y = TOP + ROW_HEIGHT * row;
      double length = DECADE_WIDTH * Math.log10(bar.ratio());
      add(svg, "<text x='10' y='%d'>%s</text>", y + 14, bar.label());
      add(
          svg,
          "<rect x='%.0f' y='%d' width='%.0f' height='18' fill='%s'/>",
          ONE_AT + Math.min(0, length),
          y,
          Math.abs(length),
          length < 0 ? "#c8553d" : "#2a7f8e");
      add(
          svg,
          "<text x='%.0f' y='%d'>%sx</text>",
          ONE_AT + Math.max(0, length) + 6,
          y + 14,
          Report.rounded(bar.ratio()));
    }
    return svg + "</svg>\n";
  }

  @SuppressWarnings("AnnotateFormatMethod")
  static void add(StringBuilder svg, String element, Object... values) {
    svg.append(String.format(Locale.ROOT, element, values)).append('\n');
  }
}
