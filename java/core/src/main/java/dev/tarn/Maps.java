package dev.tarn;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

final class Maps {
  private Maps() {}

  /** A map that can't be changed, and keeps the order of the entries. */
  static <T> Map<String, T> inOrder(List<Map.Entry<String, T>> entries) {
    Map<String, T> map = new LinkedHashMap<>();
    entries.forEach(entry -> map.put(entry.getKey(), entry.getValue()));
    return Collections.unmodifiableMap(map);
  }
}
