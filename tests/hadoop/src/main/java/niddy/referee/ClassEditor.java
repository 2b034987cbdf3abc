package niddy.referee;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javassist.CannotCompileException;
import javassist.ClassPool;
import javassist.CtBehavior;
import javassist.CtClass;
import javassist.NotFoundException;
import javassist.expr.ExprEditor;
import javassist.expr.FieldAccess;
import javassist.expr.MethodCall;
import javassist.expr.NewExpr;

/**
 * Changes Hadoop's classes as they load: they read the virtual clock, and get the edits that
 * {@link Rewrites} and {@link Patches} list, whose code is in Javassist's dialect. An edit that
 * finds nothing to change is an error, so another Hadoop cannot slip past those lists.
 */
final class ClassEditor {
  static final String YARN = "org.apache.hadoop.yarn.";
  static final String MANAGER = YARN + "server.resourcemanager.";
  static final String ANY_METHOD = "*";

  private interface Edit {
    void apply(CtClass type) throws CannotCompileException, NotFoundException;
  }

  private final ClassPool pool = new ClassPool(true);
  private final Map<String, List<Edit>> edits = new HashMap<>();
  private int replaced;

  /** The changed class, or null if it is to load as released. */
  byte[] apply(String name) throws CannotCompileException, NotFoundException, IOException {
    boolean mayReadClock = name.startsWith(MANAGER) || name.startsWith(YARN + "util.")
        || name.equals("org.apache.hadoop.util.Time");
    CtClass type = mayReadClock || edits.containsKey(name) ? pool.getOrNull(name) : null;
    if (type == null) return null;
    for (Edit edit : edits.getOrDefault(name, List.of())) {
      replaced = 0;
      edit.apply(type);
      if (replaced == 0) throw new NotFoundException("an edit of " + name + " changed nothing");
    }
    if (mayReadClock && type.getClassFile2().getConstPool().getClassNames().contains("java/lang/System")) {
      type.instrument(calls("java.lang.System", "currentTimeMillis", "$_ = niddy.referee.VirtualClock.millis();"));
      type.instrument(calls("java.lang.System", "nanoTime", "$_ = niddy.referee.VirtualClock.nanos();"));
    }
    return type.isModified() ? type.toBytecode() : null;
  }

  /** The constructors give a field another collection. */
  void field(String owner, String name, String collection) {
    edit(owner, type -> type.instrument(new ExprEditor() {
      @Override
      public void edit(FieldAccess access) throws CannotCompileException {
        if (access.isWriter() && access.getFieldName().equals(name) && access.where().getMethodInfo().isConstructor()) {
          access.replace("$proceed(" + collection + ");");
          replaced++;
        }
      }
    }));
  }

  /** One method or constructor makes another collection wherever it makes the named one. */
  void local(String owner, String method, String made, String collection) {
    instrument(owner, method, new ExprEditor() {
      @Override
      public void edit(NewExpr expression) throws CannotCompileException {
        if (expression.getClassName().endsWith(made)) {
          expression.replace("$_ = " + collection + ";");
          replaced++;
        }
      }
    });
  }

  /** One method runs this code wherever it calls the named one. The code sees its local variables. */
  void call(String owner, String method, String called, String code) {
    instrument(owner, method, calls(null, called, code));
  }

  void before(String owner, String method, String code) {
    edit(owner, type -> {
      type.getDeclaredMethod(method).insertBefore(code);
      replaced++;
    });
  }

  void after(String owner, String method, String code) {
    edit(owner, type -> {
      type.getDeclaredMethod(method).insertAfter(code);
      replaced++;
    });
  }

  private void instrument(String owner, String method, ExprEditor editor) {
    edit(owner, type -> {
      for (CtBehavior behavior : type.getDeclaredBehaviors()) {
        if (Arrays.asList(behavior.getName(), ANY_METHOD).contains(method)) behavior.instrument(editor);
      }
    });
  }

  private void edit(String type, Edit edit) {
    edits.computeIfAbsent(type, unused -> new ArrayList<>()).add(edit);
  }

  /** Replaces the calls of a method, whatever its owner if that is null. */
  private ExprEditor calls(String owner, String method, String code) {
    return new ExprEditor() {
      @Override
      public void edit(MethodCall call) throws CannotCompileException {
        if (call.getMethodName().equals(method) && (owner == null || call.getClassName().equals(owner))) {
          call.replace(code);
          replaced++;
        }
      }
    };
  }
}
