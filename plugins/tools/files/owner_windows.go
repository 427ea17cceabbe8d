package files

import (
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// keepOwner gives file the access list of the old one beside it, which may be tighter than the folder's.
func keepOwner(file *os.File, old fs.FileInfo) {
	security, err := windows.GetNamedSecurityInfo(filepath.Join(filepath.Dir(file.Name()), old.Name()), windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err != nil || security == nil {
		return // the file system has no such lists
	}
	list, _, err := security.DACL()
	if err != nil {
		return
	}
	var inheritance windows.SECURITY_INFORMATION = windows.UNPROTECTED_DACL_SECURITY_INFORMATION
	if control, _, _ := security.Control(); control&windows.SE_DACL_PROTECTED != 0 {
		inheritance = windows.PROTECTED_DACL_SECURITY_INFORMATION
	}
	_ = windows.SetNamedSecurityInfo(file.Name(), windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION|inheritance, nil, nil, list, nil)
}
