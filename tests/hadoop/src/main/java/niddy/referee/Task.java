package niddy.referee;

import org.apache.hadoop.yarn.api.records.Container;

/** A granted container. Both sides name it by its application and its place among that one's grants. */
record Task(int app, int number, Container container, Node node, boolean master) {
  @Override
  public boolean equals(Object other) {
    return this == other;
  }

  @Override
  public int hashCode() {
    return 31 * app + number;
  }

  @Override
  public String toString() {
    return "app" + app + "." + number;
  }
}
