package dev.tarn.testing;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URLDecoder;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Answers for Azurite where ADLS Gen2 differs. There a directory is an entry of its own, which
 * outlives its files, and a slash sorts before every other character.
 */
final class DataLake {
  private static final Pattern BLOB = Pattern.compile("<Blob><Name>(.*?)</Name>.*?</Blob>");
  private static final Comparator<String> ORDER =
      Comparator.comparing(name -> name.replace('/', '\0'));
  private static final String MODIFIED = "Thu, 01 Jan 2026 00:00:00 GMT";

  private final String containerPath = "/" + Servers.AZURE_ACCOUNT + "/" + Servers.CONTAINER;
  private final int serverPort;
  private final NavigableMap<String, String> directories = new TreeMap<>(ORDER);

  DataLake(int serverPort) {
    this.serverPort = serverPort;
  }

  /** Empty for a request that Azurite answers in the same way. */
  synchronized Optional<byte[]> answer(String method, String target) throws IOException {
    URI uri = URI.create(target);
    Map<String, String> query = parse(uri.getRawQuery());
    if ("list".equals(query.get("comp"))) {
      return Optional.of(HttpHead.answer("200 OK", page(query)));
    }
    if (method.equals("HEAD")) {
      entries();
      if (directories.containsKey(uri.getPath().substring(containerPath.length() + 1))) {
        String[] headers = {
          "x-ms-meta-hdi_isfolder: true", "ETag: \"0x0\"", "Last-Modified: " + MODIFIED
        };
        return Optional.of(HttpHead.answer("200 OK", "", headers));
      }
    }
    return Optional.empty();
  }

  private String page(Map<String, String> query) throws IOException {
    String prefix = query.getOrDefault("prefix", "");
    String start = query.getOrDefault("marker", query.getOrDefault("startFrom", ""));
    boolean isShallow = query.containsKey("delimiter");
    List<Map.Entry<String, String>> rest =
        entries().tailMap(start, true).entrySet().stream()
            .filter(entry -> entry.getKey().startsWith(prefix))
            .filter(entry -> !isShallow || entry.getKey().indexOf('/', prefix.length()) < 0)
            .toList();
    int size = Math.min(rest.size(), Integer.parseInt(query.getOrDefault("maxresults", "5000")));
    var xml = new StringBuilder("<EnumerationResults><Blobs>");
    for (var entry : rest.subList(0, size)) {
      boolean isPrefix = isShallow && directories.containsKey(entry.getKey());
      xml.append(
          isPrefix
              ? "<BlobPrefix><Name>" + entry.getKey() + "/</Name></BlobPrefix>"
              : entry.getValue());
    }
    String next = size < rest.size() ? rest.get(size).getKey() : "";
    return xml + "</Blobs><NextMarker>" + next + "</NextMarker></EnumerationResults>";
  }

  /** Returns the XML of every file and directory, by name. Azurite lets anyone list them. */
  private NavigableMap<String, String> entries() throws IOException {
    String url = "http://127.0.0.1:" + serverPort + containerPath + "?restype=container&comp=list";
    NavigableMap<String, String> entries = new TreeMap<>(ORDER);
    try (InputStream listing = URI.create(url).toURL().openStream()) {
      Matcher blobs = BLOB.matcher(new String(listing.readAllBytes(), UTF_8));
      while (blobs.find()) {
        String name = blobs.group(1);
        entries.put(name, blobs.group());
        for (int slash = name.indexOf('/'); slash > 0; slash = name.indexOf('/', slash + 1)) {
          directories.computeIfAbsent(name.substring(0, slash), DataLake::directory);
        }
      }
    }
    entries.putAll(directories);
    return entries;
  }

  private static String directory(String name) {
    return """
        <Blob><Name>%s</Name><Properties><Last-Modified>%s</Last-Modified><Etag>0x0</Etag>
        <ResourceType>directory</ResourceType><Content-Length>0</Content-Length>
        <Content-Type>application/octet-stream</Content-Type></Properties></Blob>"""
        .formatted(name, MODIFIED);
  }

  private static Map<String, String> parse(@Nullable String query) {
    Map<String, String> values = new HashMap<>();
    for (String pair : query == null ? new String[0] : query.split("&", -1)) {
      String[] parts = pair.split("=", 2);
      values.put(parts[0], URLDecoder.decode(parts[parts.length - 1], UTF_8));
    }
    return values;
  }
}
