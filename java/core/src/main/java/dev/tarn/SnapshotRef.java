package dev.tarn;

import java.io.Serializable;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * One whole view of a table, pending rows included, that {@link Session#open(SnapshotRef,
 * TableOptions)} reopens on any machine. It is small, and holds no credentials.
 */
public final class SnapshotRef implements Serializable {
  private static final long serialVersionUID = 1L;

  private final String uri;
  final byte[] view;

  SnapshotRef(String uri, byte[] view) {
    this.uri = uri;
    this.view = view;
  }

  public String uri() {
    return uri;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof SnapshotRef snapshot
        && uri.equals(snapshot.uri)
        && Arrays.equals(view, snapshot.view);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(view);
  }

  @Override
  public String toString() {
    return "SnapshotRef[" + uri + "]";
  }
}
